#include <torch/types.h>

int main() {
  const torch::Tensor sum = torch::ones({16}) + torch::ones({16});
  return sum[0].item<float>() == 2 ? 0 : 1;
}

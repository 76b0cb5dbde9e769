#include <weft/weft.h>

int main() {
  const weft::Tensor sum = weft::ones({16}) + weft::ones({16});
  return sum[0].item<float>() == 2 ? 0 : 1;
}

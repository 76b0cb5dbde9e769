#include <weft/vision.h>
#include <weft/weft.h>

int main() {
  const weft::Tensor image = weft::vision::resize(weft::ones({3, 4, 8}), 2);
  return image.shape() == weft::Shape(3, 2, 4) ? 0 : 1;
}

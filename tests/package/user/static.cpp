#include <weft/weft.h>

#include <string_view>

// A program's globals are made before those of its static libraries.
const weft::Tensor early = weft::sum(weft::rand({3}) * 0 + 1);

int main() {
  if (early.item<float>() != 3) return 1;
  try {
    static_cast<void>(early.to(weft::Device::cuda()));
  } catch (const weft::DeviceError& error) {
    return std::string_view(error.what()).find("a static Weft") == std::string_view::npos ? 2 : 0;
  }
  return 3;
}

#include <gtest/gtest.h>

#include <iostream>
#include <string_view>

#include "harness/harness.h"
#include "support/plug_in.h"
#include "weft/weft.h"

namespace {

/// What tells CTest that the suite was skipped.
constexpr int skipped = 77;

}  // namespace

#ifdef WEFT_ADDRESS_SANITIZER
/// Lets a refused allocation reach Weft, which throws `OutOfMemory`.
// NOLINTNEXTLINE(readability-identifier-naming): the sanitizer looks for this name.
extern "C" WEFT_API const char* __asan_default_options() { return "allocator_may_return_null=1"; }
#endif

int main(int argc, char** argv) {
  if (argc == 2 && std::string_view(argv[1]) == "--dump-samples") {
    weft::test::dump_samples(std::cout);
    return 0;
  }
  try {
    static_cast<void>(weft::cpu_instruction_set());
  } catch (const weft::DeviceError& error) {
    std::cout << error.what() << '\n';
    return skipped;
  }

  testing::InitGoogleTest(&argc, argv);
  weft::test::load_plug_in();
  weft::test::register_rows();
  return RUN_ALL_TESTS();
}

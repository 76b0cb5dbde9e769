// An input is a whole file: a .npy or a .npz. Or it is a header and elements in two halves, which
// are tried alone and in an archive, with their lengths and checksum made right.

#include "fuzzer.h"
#include "io/file_bytes.h"
#include "weft/io/files.h"
#include "weft/ops/creation.h"

namespace weft::fuzz {

void try_input(const std::string& input) {
  if (input.starts_with("PK")) return load_and_touch(folder().write("input", input));

  const auto [header, elements] = halves_of(input);
  const std::string npy = header == input ? input : test::npy_file(header, elements);
  is_refused([&] { touch(load_tensor(folder().write("input", npy))); });
  load_and_touch(folder().write("input", test::zip_file({{"w.npy", npy}})));
}

std::vector<std::string> seeds() {
  const NamedTensors two{{"a", arange(3)}, {"b", ones({2, 2}, {.dtype = bool_})}};
  save(two, folder() / "plain.npz");
  save(two, folder() / "small.npz", {.compress = true});
  save(arange(6.0).view({2, 3}), folder() / "one.npy");
  return {test_file("io/from_python.npz"),
          test::read_file(folder() / "plain.npz"),
          test::read_file(folder() / "small.npz"),
          test::read_file(folder() / "one.npy"),
          test::npy_header("'>i2'", "(2,)") + divider + "abcd",
          test::npy_header("'|u1'", "(0, 1152921504606846975)") + divider,
          test::npy_header("[('x', '<f4')]", "()") + divider + "abcd",
          R"({"shape":(2L,1,3L),"fortran_order":True,"descr":"|b1"})" + divider + "abcdef"};
}

}  // namespace weft::fuzz

// An input is a whole file, which may be an index of shards. Or it is a header and data in two
// halves, so that a change to the header does not make its length wrong.

#include <algorithm>
#include <tuple>

#include "fuzzer.h"
#include "io/file_bytes.h"
#include "weft/io/files.h"
#include "weft/ops/creation.h"

namespace weft::fuzz {
namespace {

const test::TempDir outside;

/// For an index to name, with a link that leads out of their folder.
void write_shards() {
  save({{"w", ones({2})}, {"b", zeros({})}}, folder() / "one");
  folder().write("more/two", test_file("io/from_python.safetensors"));
  std::filesystem::create_symlink("one", folder() / "link");
  save({{"secret", ones({1})}}, outside / "one");
  std::filesystem::create_directory_symlink(outside.path(), folder() / "out");
}

void try_index(const std::string& path) {
  is_refused([&] { require(!load(path).contains("secret"), "an index stays in its folder"); });
  load_and_touch(path, "f");
}

/// What was read can be written, and reads the same again.
void try_round_trip(const std::string& path) {
  NamedTensors tensors;
  if (is_refused([&] { tensors = load(path); })) return;
  for (const auto& [name, tensor] : tensors) touch(tensor);
  save(tensors, outside / "again", {.metadata = load_metadata(path)});
  const auto outline = [](const auto& entry) {
    return std::tuple(entry.first, entry.second.dtype(), entry.second.shape());
  };
  require(std::ranges::equal(tensors, load(outside / "again"), {}, outline, outline),
          "a file survives being saved again");
}

}  // namespace

void try_input(const std::string& input) {
  if (!std::filesystem::exists(folder() / "one")) write_shards();
  if (input.find(divider) != std::string::npos) {
    auto [header, data] = halves_of(input);
    // A header that ends in a space gets enough of them for the file to be mapped.
    if (header.ends_with(' ')) header.append(1 << 16, ' ');
    try_round_trip(folder().write("input", test::safetensors_file(header, data)));
  } else if (const std::string path = folder().write("input", input); input.starts_with('{')) {
    try_index(path);
  } else {
    load_and_touch(path);
  }
}

std::vector<std::string> seeds() {
  const std::string two = R"({"a":{"dtype":"BOOL","shape":[1],"data_offsets":[0,1]},)"
                          R"("b":{"dtype":"F32","shape":[2,1],"data_offsets":[1,9]}})";
  const std::string odd = R"({"__metadata__":{"a":"\u00e9"},"w":{"x":[{"y":null},-1,0.5,true],)"
                          R"("dtype":"I16","shape":[0,1152921504606846975],"data_offsets":[0,0]}})";
  const std::string index = R"({"metadata":{"a":1.5,"b":-1,"c":null,"d":[true]},)"
                            R"("weight_map":{"w":"one","b":"./link","float32":"more/two"}})";
  return {test_file("io/from_python.safetensors"),
          test_file("io/from_weft.safetensors"),
          test_file("models/tiny/llama/model.safetensors.index.json"),
          two + divider + "123456789",
          two + " " + divider + "123456789",
          odd + divider,
          index,
          R"({"weight_map":{"secret":"out/one"}})",
          R"({"weight_map":{"secret":"more/../out/one"}})"};
}

}  // namespace weft::fuzz

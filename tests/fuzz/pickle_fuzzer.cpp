// An input is the data.pkl of an archive that is otherwise sound, and may have a prefix to load as
// its second half. Or it is a whole archive.

#include "fuzzer.h"
#include "io/pickles.h"

namespace weft::fuzz {
namespace {

std::string archive_of(const std::string& pickle) {
  return test::zip_file({{"a/data.pkl", pickle},
                         {"a/data/0", std::string(48, '\2')},
                         {"a/data/1", "odd"},
                         {"a/data/2", ""},
                         {"a/byteorder", pickle.size() % 2 == 0 ? "little" : "big"}});
}

}  // namespace

void try_input(const std::string& input) {
  if (input.starts_with("PK")) return load_and_touch(folder().write("input", input));
  const auto [pickle, prefix] = halves_of(input);
  load_and_touch(folder().write("input", archive_of(pickle)), prefix);
}

std::vector<std::string> seeds() {
  using namespace test::pickles;
  // PyTorch stores the pickle first, and as it is.
  const std::string archive = test_file("io/from_python.pt");
  const size_t start = archive.find("\x80\x02}");
  const std::string saved = archive.substr(start, archive.find("PK\7\10") - start);

  const std::string matrix = view(1, {2, 3}, {1, 2});
  const std::string parameter = call("torch._utils", "_rebuild_parameter", matrix + "\x88}");
  const std::string flags = view(0, {3}, {1}, "BoolStorage", "1");
  return {
      archive,
      saved,
      saved + divider + "model.",
      archive_of(program(dict(word("w") + flags))),
      program(matrix),
      program(dict(word("w") + view(0, {3, int64_t{1} << 58}, {1, 0}))),
      program(dict(word("w") + parameter + integer(-7) + "](" + flags + "Ne")),
      program("}q\1(" + word("a") + dict(word("b") + flags) + word("c") + "h\1u") + divider + "a.",
      program(call("models", "Net", "") + dict(word("weight") + matrix) + "b")};
}

}  // namespace weft::fuzz

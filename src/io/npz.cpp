#include "io/npz.h"

#include <vector>

#include "core/fail.h"
#include "io/npy.h"
#include "io/quote.h"
#include "io/zip_writer.h"

namespace weft::io {
namespace {

const char* const suffix = ".npy";

}  // namespace

NamedTensors read_npz(const ZipReader& archive) {
  NamedTensors tensors;
  for (const std::string& name : archive.names()) {
    if (!name.ends_with(suffix) || name.starts_with("__MACOSX/")) continue;
    ZipReader::Member member(archive, name);
    if (const std::optional<Tensor> tensor = read_npy(member)) {
      if (member.left() > 0) member.refuse(text("has {} bytes after its array", member.left()));
      tensors.set(name.substr(0, name.rfind(suffix)), *tensor);
    }
  }
  if (tensors.empty() && !archive.names().empty()) {
    archive.file().refuse(
        text("is a zip archive with neither NumPy's arrays of numbers nor PyTorch's data.pkl; its "
             "first member is {}",
             quoted_name(archive.names().front())));
  }
  return tensors;
}

void write_npz(const NamedTensors& tensors, const std::string& path, bool compress) {
  std::vector<NewMember> members;
  for (const auto& [name, tensor] : tensors) {
    members.push_back({.name = name + suffix,
                       .preamble = npy_preamble(tensor, quoted_name(name)),
                       .elements = host_values(tensor)});
  }
  write_zip(members, path, compress);
}

}  // namespace weft::io

#include "io/diagnose.h"

#include <cerrno>
#include <system_error>

namespace weft::io {

std::string_view foreign_kind(std::string_view start) {
  if (start.starts_with("version https://git-lfs")) {
    return "a Git LFS pointer; fetch the real file with `git lfs pull`";
  }
  if (start.starts_with("PK\3\4")) return "a zip archive, as .pt and .npz files are";
  if (start.starts_with("\x1f\x8b\x08")) return "a gzip archive; unpack it with gunzip";
  if (start.starts_with("\x93NUMPY")) return "a NumPy .npy file";

  const size_t first_mark = start.find_first_not_of(" \t\r\n\xef\xbb\xbf");
  if (first_mark != std::string_view::npos && start[first_mark] == '<') {
    return "an HTML page, as a failed download leaves; download it again";
  }
  return {};
}

std::string last_system_error() { return std::generic_category().message(errno); }

}  // namespace weft::io

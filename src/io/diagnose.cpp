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
  if (start.starts_with("\x89HDF")) return "an HDF5 file";
  if (start.starts_with("GGUF")) return "a GGUF file";

  const bool is_pickle = start.size() > 1 && start[0] == '\x80' && start[1] >= 2 && start[1] <= 5;
  if (is_pickle && start.find("\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19") != start.npos) {
    return "PyTorch's legacy format, from before its zip form in 1.6; load it in PyTorch and save "
           "it again";
  }
  if (is_pickle) return "a plain Python pickle; write it with torch.save or numpy.savez";
  if (first_mark(start) == '<')
    return "an HTML page, as a failed download leaves; download it again";
  return {};
}

char first_mark(std::string_view start) {
  const size_t at = start.find_first_not_of(" \t\r\n\xef\xbb\xbf");
  return at == std::string_view::npos ? '\0' : start[at];
}

std::string last_system_error() { return std::generic_category().message(errno); }

}  // namespace weft::io

#include "output_check.h"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <regex>
#include <stdexcept>
#include <system_error>

namespace demo {

namespace fs = std::filesystem;

void check_writable(const std::string& path) {
  const auto refuse = [&](const std::string& cause) {
    throw std::runtime_error("cannot write --output " + path + ": " + cause);
  };
  if (path.empty()) refuse("the path is empty");
  if (std::regex_search(path, std::regex(R"(\.(pt|pth|npy)$)", std::regex::icase))) {
    refuse("Weft saves weights as .safetensors or .npz");
  }

  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (!fs::status_known(status)) refuse(error.message());
  if (fs::is_directory(status)) refuse("it is a folder");
  if (fs::exists(status)) {
    if (!fs::is_regular_file(status)) refuse("it is not a regular file");
    if (access(path.c_str(), W_OK) != 0) refuse(std::generic_category().message(errno));
  }

  // A save makes a new file in the folder that the path leads to, and only trying shows if it can.
  fs::path target = path;
  while (fs::is_symlink(target, error)) target = target.parent_path() / fs::read_symlink(target);
  std::string probe = (target.parent_path() / ".weft-XXXXXX").string();
  const int descriptor = mkstemp(probe.data());
  if (descriptor < 0) refuse(std::generic_category().message(errno));
  close(descriptor);
  unlink(probe.c_str());
}

}  // namespace demo

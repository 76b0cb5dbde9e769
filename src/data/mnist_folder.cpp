#include "data/mnist_folder.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <vector>

#include "core/fail.h"
#include "io/paths.h"

namespace weft::data {
namespace {

namespace fs = std::filesystem;

/// A file's name as MNIST itself spells it, after any prefix such as "emnist-digits-".
std::string usual_spelling(const fs::path& file) {
  std::string name = (file.extension() == ".gz" ? file.stem() : file.filename()).string();
  std::ranges::replace(name, '.', '-');
  if (const size_t at = name.rfind("test-"); at != std::string::npos) name.replace(at, 4, "t10k");
  return name;
}

/// Files by their usual spelling, which is one for each data set.
using Matches = std::map<std::string, fs::path>;

/// A folder that cannot be listed holds no match.
Matches matches_in(const fs::path& folder, const std::string& name, bool look_inside = true) {
  std::error_code ignored;
  Matches matches;
  // Their order puts a plain file before its gzipped twin.
  for (const fs::path& entry : io::visible_entries(folder, ignored)) {
    const std::string spelling = usual_spelling(entry);
    if (!spelling.ends_with(name)) continue;
    if (!fs::is_directory(entry, ignored)) {
      matches.emplace(spelling, entry);
    } else if (look_inside) {
      // Kaggle's archive puts each file in a folder of the same name.
      matches.merge(matches_in(entry, name, false));
    }
  }
  return matches;
}

}  // namespace

std::string find_mnist_file(const std::string& folder, const std::string& name) {
  std::error_code error;
  const std::vector<fs::directory_entry> entries = io::visible_entries(folder, error);
  if (error) fail<IoError>("load_mnist: cannot open the folder {}: {}", folder, error.message());

  std::vector<fs::path> found;
  const auto search = [&](const fs::path& place) {
    const Matches matches = matches_in(place, name);
    for (const auto& [spelling, path] : matches) {
      if (spelling == name || !matches.contains(name)) found.push_back(path);
    }
  };
  search(folder);
  // torchvision keeps the files in ROOT/MNIST/raw, and either folder above may be given.
  if (found.empty()) search(fs::path(folder) / "raw");
  if (found.empty()) {
    for (const fs::path& entry : entries) search(entry / "raw");
  }

  if (found.empty()) fail<IoError>("load_mnist: {} has no {} or {}.gz", folder, name, name);
  if (found.size() > 1) {
    fail<IoError>("load_mnist: {} has both {} and {}; give a folder with one data set", folder,
                  found[0].string(), found[1].string());
  }
  return found.front().string();
}

}  // namespace weft::data

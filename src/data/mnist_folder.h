#pragma once

#include <string>

namespace weft::data {

/// The path of the file that MNIST calls `name`, under any of the names and layouts in which people
/// have it. Throws if `folder` has none, or has those of several data sets.
[[nodiscard]] std::string find_mnist_file(const std::string& folder, const std::string& name);

}  // namespace weft::data

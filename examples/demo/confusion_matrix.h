#pragma once

#include <weft/core/tensor.h>

#include <cstdint>
#include <iosfwd>
#include <vector>

namespace demo {

/// How often each class was taken for each other.
class ConfusionMatrix {
 public:
  explicit ConfusionMatrix(int64_t classes) : counts_(classes, std::vector<int64_t>(classes)) {}

  void add(const weft::Tensor& labels, const weft::Tensor& guesses);

  /// The share of guesses that were right.
  [[nodiscard]] double accuracy() const;

  /// A row for each true class, and a column for each guess.
  friend std::ostream& operator<<(std::ostream& out, const ConfusionMatrix& matrix);

 private:
  std::vector<std::vector<int64_t>> counts_;
  int64_t total_ = 0;
};

}  // namespace demo

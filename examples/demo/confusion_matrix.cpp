#include "confusion_matrix.h"

#include <algorithm>
#include <iomanip>
#include <ostream>
#include <string>

namespace demo {

void ConfusionMatrix::add(const weft::Tensor& labels, const weft::Tensor& guesses) {
  const std::vector<int64_t> rows = labels.to_vector<int64_t>();
  const std::vector<int64_t> columns = guesses.to_vector<int64_t>();
  for (size_t i = 0; i < rows.size(); ++i) ++counts_.at(rows[i]).at(columns.at(i));
  total_ += labels.numel();
}

double ConfusionMatrix::accuracy() const {
  int64_t right = 0;
  for (size_t i = 0; i < counts_.size(); ++i) right += counts_[i][i];
  return static_cast<double>(right) / static_cast<double>(total_);
}

std::ostream& operator<<(std::ostream& out, const ConfusionMatrix& matrix) {
  const size_t classes = matrix.counts_.size();
  auto largest = static_cast<int64_t>(classes - 1);
  for (const auto& row : matrix.counts_) largest = std::max(largest, std::ranges::max(row));
  const auto cell = std::setw(static_cast<int>(std::to_string(largest).size()) + 2);

  out << cell << "" << "  ";
  for (size_t guess = 0; guess < classes; ++guess) out << cell << guess;
  out << '\n';
  for (size_t label = 0; label < classes; ++label) {
    out << cell << label << " |";
    for (const int64_t count : matrix.counts_[label]) out << cell << count;
    out << '\n';
  }
  return out;
}

}  // namespace demo

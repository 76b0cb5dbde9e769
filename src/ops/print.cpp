#include <algorithm>
#include <cmath>
#include <ostream>
#include <vector>

#include "core/dtype.h"
#include "core/fail.h"
#include "core/tensor_impl.h"
#include "weft/ops/creation.h"
#include "weft/ops/indexing.h"

namespace weft {
namespace {

constexpr int precision = 4;
constexpr int64_t most_elements = 1000;
constexpr int64_t edge_items = 3;
constexpr size_t line_width = 80;
constexpr std::string_view opening = "tensor(";

/// Every real in one notation, chosen so that the smallest still shows some digits.
std::vector<std::string> real_cells(const std::vector<double>& values) {
  double smallest = INFINITY;
  double largest = 0;
  bool whole = true;
  for (const double value : values) {
    if (!std::isfinite(value) || value == 0) continue;
    smallest = std::min(smallest, std::abs(value));
    largest = std::max(largest, std::abs(value));
    whole = whole && value == std::floor(value);
  }
  const bool scientific =
      largest >= 1e8 || (!whole && (smallest < 1e-4 || largest > 1000 * smallest));

  std::vector<std::string> cells;
  for (const double value : values) {
    if (!std::isfinite(value)) {
      cells.push_back(std::isnan(value) ? "nan" : text("{}", value));
    } else if (scientific) {
      cells.push_back(text("{:.{}e}", value, precision));
    } else {
      cells.push_back(whole ? text("{:.0f}.", value) : text("{:.{}f}", value, precision));
    }
  }
  return cells;
}

std::vector<std::string> cells_of(const Tensor& x) {
  if (is_floating_point(x.dtype())) return real_cells(x.to_vector<double>());
  std::vector<std::string> cells;
  for (const int64_t value : x.to_vector<int64_t>()) {
    cells.push_back(x.dtype() == bool_ ? text("{}", value != 0) : text("{}", value));
  }
  return cells;
}

/// Lays a tensor's values out in nested brackets.
class Printer {
 public:
  explicit Printer(const Tensor& x) : whole_(x.shape()) {
    Tensor shown = x.detach();
    for (int d = 0; d < whole_.size() && x.numel() > most_elements; ++d) {
      if (whole_[d] <= 2 * edge_items) continue;
      std::vector<int64_t> edges(static_cast<size_t>(2 * edge_items));
      for (int64_t i = 0; i < 2 * edge_items; ++i) {
        edges[i] = i < edge_items ? i : whole_[d] - 2 * edge_items + i;
      }
      shown = index_select(shown, d, tensor(edges, edges.size(), {.device = x.device()}));
    }
    shown_ = shown.shape();
    cells_ = cells_of(shown);
    for (const std::string& cell : cells_) width_ = std::max(width_, cell.size());
  }

  std::string print() && {
    print(0);
    return std::move(out_);
  }

 private:
  void print(int dim) {
    if (dim == shown_.size()) {
      out_ += text("{:>{}}", cells_[next_cell_++], width_);
      return;
    }
    out_ += '[';
    for (int64_t i = 0; i < shown_[dim]; ++i) {
      if (i > 0) separate(dim);
      if (i == edge_items && shown_[dim] < whole_[dim]) {
        out_ += "...";
        separate(dim);
      }
      print(dim + 1);
    }
    out_ += ']';
  }

  void separate(int dim) {
    out_ += ',';
    const int inner_dims = shown_.size() - 1 - dim;
    const size_t column = out_.size() - (out_.rfind('\n') + 1);
    if (inner_dims == 0 && column + width_ + 2 <= line_width) {
      out_ += ' ';
      return;
    }
    out_.append(std::max(inner_dims, 1), '\n');
    out_.append(opening.size() + dim + 1, ' ');
  }

  Shape whole_;
  Shape shown_;
  std::vector<std::string> cells_;
  size_t width_ = 0;
  size_t next_cell_ = 0;
  std::string out_{opening};
};

}  // namespace

std::string to_string(const Tensor& tensor) {
  if (!tensor.defined()) return "tensor(undefined)";
  const View& x = impl(tensor);
  const bool has_values = !x.device.is_meta() && x.numel() > 0;

  std::string out = has_values
                        ? Printer(tensor).print()
                        : text("{}{}, shape={}", opening, x.numel() > 0 ? "..." : "[]", x.shape);
  if (!has_values || x.dtype != default_dtype(category(x.dtype)))
    out += text(", dtype={}", x.dtype);
  if (!x.device.is_cpu()) out += text(", device={}", x.device);
  if (tensor.requires_grad()) out += ", requires_grad=true";
  return out + ")";
}

std::ostream& operator<<(std::ostream& out, const Tensor& tensor) {
  return out << to_string(tensor);
}

}  // namespace weft

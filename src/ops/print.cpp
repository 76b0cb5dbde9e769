#include "weft/core/print.h"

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

constexpr std::string_view opening = "tensor(";

/// Every real in one notation, chosen so that the smallest still shows some digits.
std::vector<std::string> real_cells(const std::vector<double>& values,
                                    const PrintOptions& options) {
  double smallest = INFINITY;
  double largest = 0;
  bool whole = true;
  for (const double value : values) {
    if (!std::isfinite(value) || value == 0) continue;
    smallest = std::min(smallest, std::abs(value));
    largest = std::max(largest, std::abs(value));
    whole = whole && value == std::floor(value);
  }
  const bool scientific = options.sci_mode.value_or(
      largest >= 1e8 || (!whole && (smallest < 1e-4 || largest > 1000 * smallest)));

  std::vector<std::string> cells;
  for (const double value : values) {
    if (!std::isfinite(value)) {
      cells.push_back(std::isnan(value) ? "nan" : text("{}", value));
    } else if (scientific) {
      cells.push_back(text("{:.{}e}", value, options.precision));
    } else {
      cells.push_back(whole ? text("{:.0f}.", value) : text("{:.{}f}", value, options.precision));
    }
  }
  return cells;
}

std::vector<std::string> cells_of(const Tensor& x, const PrintOptions& options) {
  if (is_floating_point(x.dtype())) return real_cells(x.to_vector<double>(), options);
  std::vector<std::string> cells;
  for (const int64_t value : x.to_vector<int64_t>()) {
    cells.push_back(x.dtype() == bool_ ? text("{}", value != 0) : text("{}", value));
  }
  return cells;
}

/// Lays a tensor's values out in nested brackets.
class Printer {
 public:
  Printer(const Tensor& x, const PrintOptions& options) : options_(options), whole_(x.shape()) {
    const int64_t edge_items = options.edgeitems;
    Tensor shown = x.detach();
    for (int d = 0; d < whole_.size() && x.numel() > options.threshold; ++d) {
      if ((whole_[d] - 1) / 2 < edge_items) continue;
      std::vector<int64_t> edges(static_cast<size_t>(2 * edge_items));
      for (int64_t i = 0; i < 2 * edge_items; ++i) {
        edges[i] = i < edge_items ? i : whole_[d] - 2 * edge_items + i;
      }
      shown = index_select(shown, d, tensor(edges, edges.size(), {.device = x.device()}));
    }
    shown_ = shown.shape();
    cells_ = cells_of(shown, options);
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
      if (i == options_.edgeitems && shown_[dim] < whole_[dim]) {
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
    if (inner_dims == 0 && static_cast<int64_t>(column + width_ + 2) <= options_.linewidth) {
      out_ += ' ';
      return;
    }
    out_.append(std::max(inner_dims, 1), '\n');
    out_.append(opening.size() + dim + 1, ' ');
  }

  const PrintOptions& options_;
  Shape whole_;
  Shape shown_;
  std::vector<std::string> cells_;
  size_t width_ = 0;
  size_t next_cell_ = 0;
  std::string out_{opening};
};

}  // namespace

std::string to_string(const Tensor& tensor, const PrintOptions& options) {
  if (options.precision < 0 || options.precision > 100 || options.edgeitems < 1) {
    fail<Error>("to_string: precision is {} and edgeitems is {}; use 0 to 100, and 1 or more",
                options.precision, options.edgeitems);
  }
  if (!tensor.defined()) return "tensor(undefined)";
  const View& x = impl(tensor);
  const bool has_values = !x.device.is_meta() && x.numel() > 0;

  std::string out = has_values
                        ? Printer(tensor, options).print()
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

std::string debug_string(const Tensor& tensor) {
  if (!tensor.defined()) return "Tensor(undefined)";
  const TensorImpl& x = impl(tensor);
  std::string out = text("Tensor(id={}, shape={}, strides={}, dtype={}, device={}, offset={}",
                         tensor.id(), x.shape, x.strides, x.dtype, x.device, x.offset);
  if (x.data != nullptr) {
    const auto address = reinterpret_cast<uintptr_t>(x.data) | block_alignment;
    out += text(", alignment={}", address & -address);
  }
  if (const Tensor base = tensor.base(); base.defined()) {
    out += text(", base=(id={}, shape={})", base.id(), base.shape());
  }
  if (tensor.is_frozen()) out += ", frozen";
  if (tensor.requires_grad()) out += ", requires_grad";
  return out + ")";
}

}  // namespace weft

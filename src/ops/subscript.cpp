// `x[...]` and `x.set(...)`. Positions, slices and new axes make a view; the tensors among the
// indices then name places in that view.

#include <algorithm>

#include "core/blocks.h"
#include "core/fail.h"
#include "core/tensor_impl.h"
#include "ops/gather_scatter.h"
#include "ops/masking.h"
#include "ops/slicing.h"
#include "ops/temporaries.h"
#include "ops/views.h"
#include "ops/write.h"
#include "weft/ops/elementwise.h"

namespace weft {

struct detail::IndexAccess {
  static const IndexEntry& entry_of(const Index& index) { return index.entry_; }
};

namespace {

using detail::IndexEntry;
using Kind = IndexEntry::Kind;
constexpr auto entry_of = detail::IndexAccess::entry_of;

/// Integers or a mask, and the first dimension of the view that they index.
struct TensorIndex {
  int dim;
  Tensor entries;
};

struct Subscript {
  Tensor view;
  Vector<TensorIndex> tensors;
};

bool is_mask(const Tensor& entries) { return entries.dtype() == bool_; }

/// How many of the tensor's dimensions `index` uses up.
int64_t dims_taken(std::string_view op, const IndexEntry& index) {
  if (index.kind == Kind::new_axis || index.kind == Kind::other_dims) return 0;
  if (index.kind != Kind::entries) return 1;
  const Layout& entries = impl(index.entries, op);
  if (entries.dtype != bool_ && entries.dtype != int32 && entries.dtype != int64) {
    fail<DTypeError>("{}: an index is {}, but must be int32, int64 or bool; convert it with to()",
                     op, entries.dtype);
  }
  return entries.dtype == bool_ ? entries.rank() : 1;
}

/// How many dimensions an ellipsis among `indices` stands for.
int dims_left(std::string_view op, const Shape& shape, std::span<const Index> indices) {
  int64_t taken = 0;
  int ellipses = 0;
  for (const Index& index : indices) {
    taken += dims_taken(op, entry_of(index));
    if (entry_of(index).kind == Kind::other_dims) ++ellipses;
  }
  if (taken > shape.size()) {
    fail<IndexError>("{}: {} indices are too many for shape {}", op, taken, shape);
  }
  if (ellipses > 1) {
    fail<IndexError>("{}: got more than one ellipsis; use Slice() for the others", op);
  }
  return shape.size() - static_cast<int>(taken);
}

/// Notes a mask for the dimensions from `dim`, and gives the next dimension.
int add_mask(std::string_view op, Subscript& subscript, int dim, Tensor mask) {
  if (mask.dim() == 0) {
    subscript.view = subscript.view.unsqueeze(dim);
    mask = mask.unsqueeze(0);
  }
  const int end = dim + static_cast<int>(mask.dim());
  if (const Shape covered = sublist(subscript.view.shape(), dim, end); mask.shape() != covered) {
    fail<IndexError>("{}: the mask is {}, but the dimensions that it covers are {}", op,
                     mask.shape(), covered);
  }
  subscript.tensors.push_back({dim, std::move(mask)});
  return end;
}

Subscript parse(std::string_view op, const Tensor& x, std::span<const Index> indices) {
  const int skipped = dims_left(op, impl(x, op).shape, indices);
  Subscript subscript{x, {}};
  Tensor& view = subscript.view;
  int dim = 0;
  int source_dim = 0;
  for (const Index& given : indices) {
    const IndexEntry& index = entry_of(given);
    switch (index.kind) {
      case Kind::position:
        view = picked(op, std::move(view), dim, index.position, source_dim);
        break;
      case Kind::slice: view = sliced(op, std::move(view), dim++, index.slice); break;
      case Kind::new_axis: view = view.unsqueeze(dim++); break;
      case Kind::other_dims:
        dim += skipped;
        source_dim += skipped;
        break;
      case Kind::entries:
        const Tensor& entries = index.entries;
        if (entries.device() != x.device() && !entries.device().is_cpu()) {
          fail<DeviceError>("{}: the tensor is on {}, but an index is on {}; move it with to()", op,
                            x.device(), entries.device());
        }
        if (is_mask(entries)) {
          dim = add_mask(op, subscript, dim, entries);
        } else {
          subscript.tensors.push_back({dim++, entries});
        }
    }
    source_dim += static_cast<int>(dims_taken(op, index));
  }
  return subscript;
}

/// Makes a lone mask a vector where the strides allow, so that one index does the work of several.
void flatten_lone_mask(Subscript& subscript) {
  auto& [dim, mask] = subscript.tensors[0];
  if (subscript.tensors.size() > 1 || !is_mask(mask) || mask.dim() == 1) return;
  Shape shape = replaced(subscript.view.shape(), dim, mask.numel());
  for (int d = 1; d < mask.dim(); ++d) shape = without(shape, dim + 1);
  if (!reshaped_strides(impl(subscript.view), shape)) return;
  subscript.view = subscript.view.view(shape);
  mask = reshaped(mask, mask.numel());
}

/// The places that a subscript's tensors name in its view.
class Lookup {
 public:
  Lookup(std::string_view op, Subscript subscript) {
    flatten_lone_mask(subscript);
    view_ = std::move(subscript.view);
    addressing_ = {op, all_dims(impl(view_).rank()), true};
    for (const auto& [dim, entries] : subscript.tensors) {
      if (is_mask(entries)) {
        const Tensor coordinates = true_coordinates(op, entries);
        for (int d = 0; d < entries.dim(); ++d) add(dim + d, picked(op, coordinates, 1, d, 1));
      } else {
        add(dim, entries.to(int64));
      }
    }
    distinct_ = subscript.tensors.size() == 1 && is_mask(subscript.tensors[0].entries);
    lay_out_grid();
  }

  [[nodiscard]] const Tensor& view() const { return view_; }
  [[nodiscard]] Places places() const { return {addressing_, grid_, indices_, distinct_}; }

 private:
  void add(int dim, const Tensor& index) {
    addressing_.follows[dim] = kernel::Addressing::indexed;
    block_ = broadcast_shapes(addressing_.op, block_, index.shape());
    // A 0-d index counts as a position, which has no say in where the block goes.
    if (index.dim() > 0) block_dims_.push_back(dim);
    indices_.push_back(index.to(view_.device()));
  }

  /// The indices' broadcast shape takes the place of their dimensions if no other dimension comes
  /// between those, and otherwise goes first.
  void lay_out_grid() {
    Dims& follows = addressing_.follows;
    const auto kept_before = [&](int64_t dim) {
      return dim - std::count(follows.begin(), follows.begin() + dim, kernel::Addressing::indexed);
    };
    const bool together =
        !block_dims_.empty() && kept_before(block_dims_[0]) == kept_before(block_dims_.back());
    const int64_t block_at = together ? block_dims_[0] : 0;

    int trailing = 0;
    for (int d = 0; d < follows.size(); ++d) {
      if (d == block_at) {
        for (const int64_t size : block_) grid_.push_back(size);
      }
      if (follows[d] == kernel::Addressing::indexed) continue;
      follows[d] = grid_.size();
      grid_.push_back(view_.size(d));
      if (d >= block_at) ++trailing;
    }
    for (Tensor& index : indices_) {
      Shape shape = index.shape();
      for (int d = 0; d < trailing; ++d) shape.push_back(1);
      index = reshaped(std::move(index), shape);
    }
  }

  Tensor view_;
  kernel::Addressing addressing_;
  Vector<Tensor> indices_;
  /// The shape that the indices broadcast to, and the view's dimensions that it comes from.
  Shape block_;
  Dims block_dims_;
  Shape grid_;
  bool distinct_ = false;
};

/// `values` without the leading dimensions of size 1 that take it past `rank`.
Tensor trimmed(Tensor values, int64_t rank) {
  while (values.dim() > rank && values.size(0) == 1) values = std::move(values).squeeze(0);
  return values;
}

/// Writes one value under a lone mask without finding its true elements, if that pays or if they
/// cannot be found.
bool try_masked_fill(const Subscript& subscript, const Tensor& value) {
  const Tensor& view = subscript.view;
  const auto& [dim, mask] = subscript.tensors[0];
  if (subscript.tensors.size() > 1 || !is_mask(mask) || value.numel() != 1) return false;
  if (mask.numel() != view.numel() && !view.device().is_meta()) return false;
  Shape shape = mask.shape();
  while (dim + shape.size() < view.dim()) shape.push_back(1);
  write("set", view, where(reshaped(mask.to(view.device()), shape), trimmed(value, 0), view));
  return true;
}

}  // namespace

Tensor Tensor::operator[](const Index& index) const& { return (*this)[std::span(&index, 1)]; }

Tensor Tensor::operator[](std::initializer_list<Index> indices) const& {
  return (*this)[std::span(indices)];
}

Tensor Tensor::operator[](std::span<const Index> indices) const& {
  Subscript subscript = parse("index", *this, indices);
  if (subscript.tensors.empty()) {
    return is_same(subscript.view, *this) ? view(shape()) : std::move(subscript.view);
  }
  const Lookup lookup("index", std::move(subscript));
  return as_stand_in(gathered(lookup.view(), lookup.places()));
}

void Tensor::set(const Index& index, Operand value) const& {
  set(std::span(&index, 1), std::move(value));
}

void Tensor::set(std::initializer_list<Index> indices, Operand value) const& {
  set(std::span(indices), std::move(value));
}

void Tensor::set(std::span<const Index> indices, Operand value) const& {
  constexpr std::string_view op = "set";
  Subscript subscript = parse(op, *this, indices);
  Tensor values = unwrap(std::move(value));
  if (subscript.tensors.empty()) {
    if (impl(values, op).is_number) {
      fill(op, subscript.view, values.only_element());
    } else {
      write(op, subscript.view, trimmed(std::move(values), subscript.view.dim()));
    }
    return;
  }

  values = values_for(op, *this, std::move(values));
  if (try_masked_fill(subscript, values)) return;
  const Lookup lookup(op, std::move(subscript));
  const Places places = lookup.places();
  values = trimmed(std::move(values), places.grid.size());
  if (!broadcasts_to(values.shape(), places.grid)) {
    fail<ShapeError>("set: cannot broadcast {} to {}", values.shape(), places.grid);
  }
  scatter_in_place(lookup.view(), places, values);
}

}  // namespace weft

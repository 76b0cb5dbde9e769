// Reads Einstein's notation, and checks it against the operands.

#include <algorithm>
#include <array>
#include <string>

#include "core/fail.h"
#include "core/tensor_impl.h"
#include "ops/autocast.h"
#include "ops/contraction.h"
#include "weft/ops/products.h"
#include "weft/ops/shape.h"

namespace weft {
namespace {

/// A letter's label is its place here. The labels after them are the dimensions under an ellipsis,
/// which line up from the right.
constexpr std::string_view letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
constexpr int letter_count = letters.size();
constexpr int label_count = letter_count + max_rank;
static_assert(label_count <= 64);

constexpr std::string_view dots = "...";

std::string name_of(int64_t label) {
  return label < letter_count ? text("'{}'", letters[label]) : "the ellipsis";
}

/// The subscripts of one operand, or of the result.
struct Subscripts {
  explicit Subscripts(std::string_view written) {
    for (size_t i = 0; i < written.size(); ++i) {
      if (const size_t letter = letters.find(written[i]); letter != std::string_view::npos) {
        if (named.size() == max_rank) {
          fail<ShapeError>("einsum: \"{}\" has more than {} subscripts", written, max_rank);
        }
        named.push_back(static_cast<int64_t>(letter));
      } else if (!ellipsis_at && written.substr(i).starts_with(dots)) {
        ellipsis_at = named.size();
        i += dots.size() - 1;
      } else if (written[i] != ' ') {
        fail<Error>("einsum: cannot read \"{}\"; subscripts are letters, with at most one \"...\"",
                    written);
      }
    }
  }

  /// With `hidden` dimensions under the ellipsis, if there is one.
  [[nodiscard]] Labels labels(int hidden) const {
    Labels all = named;
    for (int i = 1; ellipsis_at && i <= hidden; ++i)
      all = inserted(all, *ellipsis_at, label_count - i);
    return all;
  }

  Labels named;
  std::optional<int> ellipsis_at;
};

/// What the operands say about each label.
class Census {
 public:
  /// Labels `operand`, and takes a diagonal wherever a label repeats.
  Labelled add(const Tensor& operand, std::string_view written) {
    const Subscripts subscripts(written);
    const Shape& shape = impl(operand, "einsum").shape;
    const int hidden = shape.size() - subscripts.named.size();
    if (hidden < 0 || (hidden > 0 && !subscripts.ellipsis_at)) {
      fail<ShapeError>("einsum: \"{}\" names {} dimensions, but its operand is {}", written,
                       subscripts.named.size(), shape);
    }
    most_hidden_ = std::max(most_hidden_, hidden);
    const Labels labels = subscripts.labels(hidden);
    for (int d = 0; d < shape.size(); ++d) count(labels[d], shape[d]);
    return without_repeats({operand, labels});
  }

  /// The dimensions under the ellipsis, and then the letters that appear once, in their order.
  [[nodiscard]] Labels implied_result() const {
    Labels result = Subscripts(dots).labels(most_hidden_);
    for (int label = 0; label < letter_count; ++label) {
      if (uses_[label] == 1) result.push_back(label);
    }
    return result;
  }

  [[nodiscard]] Labels written_result(std::string_view written) const {
    const Labels result = Subscripts(written).labels(most_hidden_);
    for (const int64_t label : result) {
      if (uses_[label] == 0)
        fail<Error>("einsum: the result has {}, but no operand does", name_of(label));
      if (std::ranges::count(result, label) > 1) {
        fail<Error>("einsum: the result has {} more than once", name_of(label));
      }
    }
    return result;
  }

 private:
  void count(int64_t label, int64_t size) {
    int64_t& known = sizes_[label];
    if (uses_[label]++ == 0 || known == 1) known = size;
    if (size != known && size != 1) {
      fail<ShapeError>("einsum: {} has sizes {} and {}, which do not broadcast", name_of(label),
                       known, size);
    }
  }

  static Labelled without_repeats(Labelled x) {
    for (int d = 0; d < x.labels.size(); ++d) {
      const int64_t label = x.labels[d];
      const auto first = static_cast<int>(std::ranges::find(x.labels, label) - x.labels.begin());
      if (first == d) continue;
      if (x.tensor.size(first) != x.tensor.size(d)) {
        fail<ShapeError>(
            "einsum: {} repeats in one operand with sizes {} and {}, which must be equal",
            name_of(label), x.tensor.size(first), x.tensor.size(d));
      }
      Labels rest = without(without(x.labels, d), first);
      rest.push_back(label);
      return without_repeats({diagonal(x.tensor, 0, first, d), rest});
    }
    return x;
  }

  std::array<int, label_count> uses_{};
  std::array<int64_t, label_count> sizes_{};
  int most_hidden_ = 0;
};

}  // namespace

Tensor einsum(std::string_view equation, const std::vector<Tensor>& operands) {
  const size_t arrow = equation.find("->");
  std::string_view inputs = equation.substr(0, arrow);
  if (const int64_t written = std::ranges::count(inputs, ',') + 1;
      written != std::ssize(operands)) {
    fail<Error>("einsum: \"{}\" is for {} operands, but got {}", equation, written,
                operands.size());
  }

  Census census;
  std::vector<Labelled> factors;
  factors.reserve(operands.size());
  for (const Tensor& operand : operands) {
    const std::string_view written = inputs.substr(0, inputs.find(','));
    factors.push_back(census.add(autocast_down(operand), written));
    inputs.remove_prefix(std::min(written.size() + 1, inputs.size()));
  }
  const Labels result = arrow == std::string_view::npos
                            ? census.implied_result()
                            : census.written_result(equation.substr(arrow + 2));
  return contract("einsum", std::move(factors), result);
}

}  // namespace weft

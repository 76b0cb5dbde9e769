#include "io/pickled_tensors.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "core/fail.h"
#include "io/quote.h"

namespace weft::io {
namespace {

using Id = Pickle::Id;
using Kind = Pickle::Kind;
using Value = Pickle::Value;

constexpr size_t max_depth = 64;
constexpr size_t max_tensors = 200'000;
/// Of all the tensors together. A pickle spells a key once, however many names it is in.
constexpr size_t max_name_bytes = 32'000'000;

/// In the order of `DType`.
constexpr std::array<std::string_view, 10> storage_classes{
    "torch.BoolStorage",  "torch.ByteStorage",  "torch.CharStorage", "torch.ShortStorage",
    "torch.IntStorage",   "torch.LongStorage",  "torch.HalfStorage", "torch.BFloat16Storage",
    "torch.FloatStorage", "torch.DoubleStorage"};

/// What the names inside the item `key` must begin with, if those of its container must begin with
/// `prefix`. Nothing if none of them can.
std::optional<std::string_view> prefix_inside(std::string_view key, std::string_view prefix) {
  if (key.starts_with(prefix)) return "";
  if (prefix.starts_with(key) && prefix[key.size()] == '.') return prefix.substr(key.size() + 1);
  return std::nullopt;
}

class Finder {
 public:
  Finder(const Pickle& pickle, const InputFile& file)
      : pickle_(pickle),
        file_(file),
        on_trail_(pickle.values.size()),
        searched_(pickle.values.size()) {}

  std::vector<PickledTensor> run(std::string_view prefix) && {
    visit(pickle_.root, prefix);
    const Value& root = pickle_[pickle_.root];
    if (found_.empty() && !prefix.empty() && root.kind != Kind::call) {
      file_.refuse(text("has no name that begins with {}{}", quoted_name(std::string(prefix)),
                        first_skipped_ ? "; it does have " + quoted_name(*first_skipped_) : ""));
    }
    if (found_.empty() && root.kind == Kind::call && !calls(root, "collections.OrderedDict")) {
      refuse_object(root);
    }
    const bool is_empty_dict =
        root.kind == Kind::call || (root.kind == Kind::dict && root.items.empty());
    if (found_.empty() && !is_empty_dict) file_.refuse("holds no tensors");
    return std::move(found_);
  }

 private:
  /// One container on the way down from the root, and the item of it that is being visited.
  struct Step {
    const Value* container;
    size_t item;
  };

  void visit(Id id, std::string_view prefix) {
    const Value& value = pickle_[id];
    if (value.kind == Kind::dict || value.kind == Kind::sequence) {
      if (on_trail_[id]) return;  // It holds itself.
      on_trail_[id] = true;
      visit_items(value, prefix);
      on_trail_[id] = false;
    } else if (is_rebuilder(value)) {
      add_tensor(value);
    } else if (holds_storage(id)) {
      refuse_object(value);
    }
  }

  void visit_items(const Value& container, std::string_view prefix) {
    if (trail_.size() == max_depth) file_.refuse(text("nests more than {} deep", max_depth));
    // Containers that share their items can multiply them without end.
    visited_ += container.items.size();
    if (visited_ > max_pickle_values) {
      file_.refuse(text("has a pickle past the limit of {} values", max_pickle_values));
    }
    const size_t stride = container.kind == Kind::dict ? 2 : 1;
    for (size_t item = stride - 1; item < container.items.size(); item += stride) {
      trail_.push_back({.container = &container, .item = item});
      if (const std::optional<std::string_view> rest = follow(prefix)) {
        visit(container.items[item], *rest);
      }
      trail_.pop_back();
    }
  }

  /// What is left of `prefix` after the trail's last step. Nothing if that leads away from it.
  std::optional<std::string_view> follow(std::string_view prefix) {
    if (prefix.empty()) return prefix;
    const std::optional<std::string> key = key_of(trail_.back(), prefix.size());
    if (!key) return std::nullopt;
    const std::optional<std::string_view> rest = prefix_inside(*key, prefix);
    const Value& value = pickle_[trail_.back().container->items[trail_.back().item]];
    if (!rest && !first_skipped_ && (value.kind == Kind::dict || is_rebuilder(value))) {
      first_skipped_ = name();
    }
    return rest;
  }

  /// Text is cut to `longest` bytes. Nothing if the key is neither text nor an integer.
  [[nodiscard]] std::optional<std::string> key_of(Step step,
                                                  size_t longest = std::string::npos) const {
    if (step.container->kind != Kind::dict) return std::to_string(step.item);
    const Value& key = pickle_[step.container->items[step.item - 1]];
    if (key.kind == Kind::integer) return std::to_string(key.number);
    if (key.kind == Kind::text) return std::string(key.text.substr(0, longest));
    return std::nullopt;
  }

  /// No value is searched twice, since a search that finds one ends the load.
  bool holds_storage(Id start) {
    if (searched_[start]) return false;
    searched_[start] = true;
    for (std::vector<Id> pending{start}; !pending.empty();) {
      const Value& value = pickle_[pending.back()];
      pending.pop_back();
      if (value.kind == Kind::persistent) return true;
      for (const Id item : value.items) {
        if (!searched_[item]) pending.push_back(item);
        searched_[item] = true;
      }
    }
    return false;
  }

  [[nodiscard]] std::string name() const {
    std::string joined;
    for (const Step& step : trail_) {
      if (&step != &trail_.front()) joined += '.';
      const std::optional<std::string> key = key_of(step);
      if (!key) {
        file_.refuse(
            text("has a key after {} that is neither text nor an integer", quoted_name(joined)));
      }
      joined += *key;
      if (name_bytes_ + joined.size() > max_name_bytes) {
        file_.refuse(text("has names past the limit of {} bytes", max_name_bytes));
      }
    }
    return joined;
  }

  /// "module.name", or empty if it is not a class or a function.
  [[nodiscard]] std::string global_name(const Value& value) const {
    if (value.kind != Kind::global) return {};
    constexpr size_t longest = 100;
    const auto part = [&](int i) {
      return std::string(pickle_[value.items[i]].text.substr(0, longest));
    };
    return part(0) + '.' + part(1);
  }

  [[nodiscard]] std::string callee(const Value& value) const {
    return value.kind == Kind::call ? global_name(pickle_[value.items[0]]) : "";
  }
  [[nodiscard]] bool calls(const Value& value, std::string_view function) const {
    return callee(value) == function;
  }
  [[nodiscard]] bool is_rebuilder(const Value& value) const {
    if (value.kind != Kind::call || pickle_[value.items[0]].kind != Kind::global) return false;
    const Value& function = pickle_[value.items[0]];
    const std::string_view module = pickle_[function.items[0]].text;
    return (module == "torch._utils" || module == "torch._tensor") &&
           pickle_[function.items[1]].text.starts_with("_rebuild_");
  }

  [[noreturn]] void refuse(const std::string& cause) const {
    file_.refuse(trail_.empty() ? "holds " + cause
                                : text("holds, as {}, {}", quoted_name(name()), cause));
  }
  [[noreturn]] void refuse_object(const Value& object) const {
    refuse(
        text("a Python object, {}, that only its code could rebuild; save a state_dict() instead",
             quoted_name(object.kind == Kind::persistent ? "torch.Storage" : callee(object))));
  }
  [[noreturn]] void refuse_malformed() const { refuse("a tensor whose description is corrupt"); }

  [[nodiscard]] const Value& item(const Value& tuple, size_t i, Kind kind) const {
    if (i >= tuple.items.size() || pickle_[tuple.items[i]].kind != kind) refuse_malformed();
    return pickle_[tuple.items[i]];
  }

  [[nodiscard]] int64_t natural(const Value& tuple, size_t i) const {
    const int64_t number = item(tuple, i, Kind::integer).number;
    if (number < 0) refuse_malformed();
    return number;
  }

  [[nodiscard]] Shape naturals(const Value& tuple) const {
    if (tuple.items.size() > max_rank)
      refuse(text("a tensor of more than {} dimensions", max_rank));
    Shape numbers;
    for (size_t i = 0; i < tuple.items.size(); ++i) numbers.push_back(natural(tuple, i));
    return numbers;
  }

  void add_tensor(const Value& call) {
    std::string function = callee(call);
    const Value* arguments = &item(call, 1, Kind::sequence);
    // A Parameter wraps a tensor, and so does a tensor with attributes or of a subclass.
    for (int wrappers = 0; wrappers < 3; ++wrappers) {
      if (function.starts_with("torch._utils._rebuild_parameter")) {
        const Value& inner = item(*arguments, 0, Kind::call);
        function = callee(inner);
        arguments = &item(inner, 1, Kind::sequence);
      } else if (function.starts_with("torch._tensor._rebuild_from_type")) {
        function = global_name(item(*arguments, 0, Kind::global));
        arguments = &item(*arguments, 2, Kind::sequence);
      }
    }
    if (function == "torch._utils._rebuild_tensor_v3") {
      refuse_dtype(global_name(item(*arguments, 6, Kind::global)));
    }
    if (function != "torch._utils._rebuild_tensor_v2" &&
        function != "torch._utils._rebuild_tensor") {
      refuse(text("a tensor that is not dense or has no values, from {}", quoted_name(function)));
    }
    if (found_.size() == max_tensors)
      file_.refuse(text("has tensors past the limit of {}", max_tensors));
    found_.push_back(describe(*arguments));
    name_bytes_ += found_.back().name.size();
  }

  [[noreturn]] void refuse_dtype(const std::string& type) const {
    refuse(text("a tensor of {}, a dtype that Weft does not have; convert it first",
                quoted_name(type)));
  }

  /// The arguments are the storage, offset, shape, strides, requires_grad, hooks and flags. A
  /// storage is ("storage", class, key, device, size).
  [[nodiscard]] PickledTensor describe(const Value& arguments) const {
    const Value& storage = item(item(arguments, 0, Kind::persistent), 0, Kind::sequence);
    const std::string type = global_name(item(storage, 1, Kind::global));
    const auto* const known = std::ranges::find(storage_classes, type);
    if (known == storage_classes.end()) refuse_dtype(type);

    PickledTensor tensor{.name = name(),
                         .storage_key = item(storage, 2, Kind::text).text,
                         .layout = {.shape = naturals(item(arguments, 2, Kind::sequence)),
                                    .strides = naturals(item(arguments, 3, Kind::sequence)),
                                    .dtype = static_cast<DType>(known - storage_classes.begin())},
                         .offset = natural(arguments, 1)};
    if (tensor.layout.shape.size() != tensor.layout.strides.size()) refuse_malformed();
    if (arguments.items.size() > 6 && !pickle_[arguments.items[6]].items.empty()) {
      refuse("a view that PyTorch has yet to negate; call resolve_neg() first");
    }
    return tensor;
  }

  const Pickle& pickle_;
  const InputFile& file_;
  std::vector<Step> trail_;
  std::vector<bool> on_trail_;
  std::vector<bool> searched_;
  size_t visited_ = 0;
  size_t name_bytes_ = 0;
  std::vector<PickledTensor> found_;
  /// The name of the first dict or tensor outside the prefix, to show in an error.
  std::optional<std::string> first_skipped_;
};

}  // namespace

std::vector<PickledTensor> find_tensors(const Pickle& pickle, const InputFile& file,
                                        std::string_view prefix) {
  return Finder(pickle, file).run(prefix);
}

}  // namespace weft::io

// A pickle is a program for a stack machine. Python's pickletools.py documents the opcodes.

#include "io/pickle.h"

#include <utility>

#include "core/fail.h"

namespace weft::io {
namespace {

using Id = Pickle::Id;
using Kind = Pickle::Kind;

/// Those that take memory of their own. A tensor needs about 16.
constexpr size_t max_objects = 2'000'000;

enum class Opcode : uint8_t {
  mark = '(',
  stop = '.',
  pop = '0',
  pop_mark = '1',
  dup = '2',
  none = 'N',
  binfloat = 'G',
  binint = 'J',
  binint1 = 'K',
  binint2 = 'M',
  binstring = 'T',
  short_binstring = 'U',
  binunicode = 'X',
  binbytes = 'B',
  short_binbytes = 'C',
  binpersid = 'Q',
  reduce = 'R',
  build = 'b',
  global = 'c',
  append = 'a',
  appends = 'e',
  setitem = 's',
  setitems = 'u',
  empty_dict = '}',
  empty_list = ']',
  empty_tuple = ')',
  tuple = 't',
  binget = 'h',
  long_binget = 'j',
  binput = 'q',
  long_binput = 'r',
  proto = 0x80,
  newobj = 0x81,
  tuple1 = 0x85,
  tuple2 = 0x86,
  tuple3 = 0x87,
  newtrue = 0x88,
  newfalse = 0x89,
  long1 = 0x8a,
  long4 = 0x8b,
  short_binunicode = 0x8c,
  binunicode8 = 0x8d,
  binbytes8 = 0x8e,
  empty_set = 0x8f,
  additems = 0x90,
  frozenset = 0x91,
  newobj_ex = 0x92,
  stack_global = 0x93,
  memoize = 0x94,
  frame = 0x95,
  bytearray8 = 0x96,
};

class Machine {
 public:
  Machine(std::string_view bytes, const InputFile& file) : bytes_(bytes), file_(&file) {
    pickle_.values.emplace_back();
  }

  Pickle run() && {
    if (number<Opcode>() != Opcode::proto) {
      file_->refuse(
          "has a pickle from before protocol 2; save it with the default pickle_protocol");
    }
    take(1);
    for (auto code = number<Opcode>(); code != Opcode::stop; code = number<Opcode>()) obey(code);
    pickle_.root = top();
    return std::move(pickle_);
  }

 private:
  /// Stands for every value of `Kind::other`.
  static constexpr Id other = 0;
  static constexpr Id unset = UINT32_MAX;

  void obey(Opcode code) {
    using enum Opcode;
    switch (code) {
      case frame: take(8); break;
      case mark:
        count_value();
        marks_.push_back(stack_.size());
        break;
      case pop: pop_items(1); break;
      case pop_mark: pop_to_mark(); break;
      case dup: push(top()); break;
      case binput: remember(number<uint8_t>()); break;
      case long_binput: remember(number<uint32_t>()); break;
      case memoize: remember(memo_.size()); break;
      case binget: recall(number<uint8_t>()); break;
      case long_binget: recall(number<uint32_t>()); break;

      case none: push(other); break;
      case binfloat: skip(8); break;
      case short_binbytes: skip(number<uint8_t>()); break;
      case binbytes:
      case long4: skip(number<uint32_t>()); break;
      case binbytes8:
      case bytearray8: skip(number<uint64_t>()); break;
      case newfalse: push_integer(0); break;
      case newtrue: push_integer(1); break;
      case binint1: push_integer(number<uint8_t>()); break;
      case binint2: push_integer(number<uint16_t>()); break;
      case binint: push_integer(number<int32_t>()); break;
      case long1: push_long(take(number<uint8_t>())); break;
      case short_binstring:
      case short_binunicode: push_text(take(number<uint8_t>())); break;
      case binstring:
      case binunicode: push_text(take(number<uint32_t>())); break;
      case binunicode8: push_text(take(number<uint64_t>())); break;

      case empty_tuple:
      case empty_list:
      case empty_set: push_new(Kind::sequence, {}); break;
      case tuple1: push_new(Kind::sequence, pop_items(1)); break;
      case tuple2: push_new(Kind::sequence, pop_items(2)); break;
      case tuple3: push_new(Kind::sequence, pop_items(3)); break;
      case tuple:
      case frozenset: push_new(Kind::sequence, pop_to_mark()); break;
      case append: extend(Kind::sequence, pop_items(1)); break;
      case appends:
      case additems: extend(Kind::sequence, pop_to_mark()); break;
      case empty_dict: push_new(Kind::dict, {}); break;
      case setitem: extend(Kind::dict, pop_items(2)); break;
      case setitems: extend(Kind::dict, pop_to_mark()); break;

      case global:
        push_text(line());
        push_text(line());
        [[fallthrough]];
      case stack_global: push_new(Kind::global, pop_items(2)); break;
      case reduce:
      case newobj: push_new(Kind::call, pop_items(2)); break;
      case newobj_ex: push_new(Kind::call, pop_items(3)); break;
      case build: add_state(pop_items(1)[0]); break;
      case binpersid: push_new(Kind::persistent, pop_items(1)); break;
      default: refuse(text("has the unknown opcode {:#04x}", static_cast<int>(code)));
    }
  }

  [[noreturn]] void refuse(const std::string& cause) const {
    file_->refuse(text("is corrupt: its pickle {} at byte {}", cause, at_));
  }

  std::string_view take(size_t count) {
    if (count > bytes_.size() - at_) refuse("ends early");
    return bytes_.substr(std::exchange(at_, at_ + count), count);
  }

  template <class T>
  T number() {
    T value;
    take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

  std::string_view line() {
    const std::string_view letters = take(bytes_.find('\n', at_) - at_);
    take(1);
    return letters;
  }

  void count_value() {
    if (++pushed_ > max_pickle_values) {
      file_->refuse(text("has a pickle past the limit of {} values", max_pickle_values));
    }
  }

  void push(Id id) {
    count_value();
    stack_.push_back(id);
  }

  void push_value(Pickle::Value value) {
    if (pickle_.values.size() > max_objects) {
      file_->refuse(text("has a pickle past the limit of {} objects", max_objects));
    }
    push(pickle_.values.size());
    pickle_.values.push_back(std::move(value));
  }

  void skip(size_t bytes) {
    take(bytes);
    push(other);
  }
  void push_integer(int64_t value) { push_value({.kind = Kind::integer, .number = value}); }
  void push_text(std::string_view letters) { push_value({.kind = Kind::text, .text = letters}); }
  void push_new(Kind kind, std::vector<Id> items) {
    push_value({.kind = kind, .items = std::move(items)});
  }

  /// Little-endian two's complement, of any length.
  void push_long(std::string_view digits) {
    if (digits.size() > sizeof(int64_t)) return push(other);
    int64_t value = !digits.empty() && (digits.back() & 0x80) != 0 ? -1 : 0;
    digits.copy(reinterpret_cast<char*>(&value), digits.size());
    push_integer(value);
  }

  /// Nothing reaches below the latest mark.
  void require_items(size_t count) const {
    if (stack_.size() - (marks_.empty() ? 0 : marks_.back()) < count) refuse("lacks a value");
  }

  [[nodiscard]] Id top() const {
    require_items(1);
    return stack_.back();
  }

  std::vector<Id> pop_items(size_t count) {
    require_items(count);
    std::vector<Id> items(stack_.end() - static_cast<ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  std::vector<Id> pop_to_mark() {
    if (marks_.empty()) refuse("lacks a mark");
    std::vector<Id> items = pop_items(stack_.size() - marks_.back());
    marks_.pop_back();
    return items;
  }

  void extend(Kind kind, const std::vector<Id>& items) {
    Pickle::Value& target = pickle_.values[top()];
    // An object that is given items, as an OrderedDict is, counts as a plain container of them.
    if (target.kind == Kind::call) target = {.kind = kind};
    if (target.kind != kind || (kind == Kind::dict && items.size() % 2 != 0)) {
      refuse("adds items where they do not fit");
    }
    target.items.insert(target.items.end(), items.begin(), items.end());
  }

  /// A container's attributes, such as a state dict's `_metadata`, are dropped.
  void add_state(Id state) {
    Pickle::Value& target = pickle_.values[top()];
    if (target.kind == Kind::call) target.items.push_back(state);
  }

  void remember(size_t slot) {
    // Python hands the slots out in order, from 0 or 1.
    if (slot > pushed_) refuse("skips far ahead in its memo");
    if (slot >= memo_.size()) memo_.resize(slot + 1, unset);
    memo_[slot] = top();
  }

  void recall(size_t slot) {
    if (slot >= memo_.size() || memo_[slot] == unset) refuse("recalls what it never stored");
    push(memo_[slot]);
  }

  std::string_view bytes_;
  size_t at_ = 0;
  const InputFile* file_;

  Pickle pickle_;
  std::vector<Id> stack_;
  std::vector<uint32_t> marks_;
  std::vector<Id> memo_;
  size_t pushed_ = 0;
};

}  // namespace

Pickle read_pickle(std::string_view bytes, const InputFile& file) {
  return Machine(bytes, file).run();
}

}  // namespace weft::io

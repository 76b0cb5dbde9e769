#pragma once

#include <optional>

#include "core/layout.h"

// A view in the dense layout that a kernel wants: the view's own memory if that already is so, or
// else scratch. A back end supplies that as its `Stage`, which is made from a `Context`, if it
// needs one, and a count of bytes. It has `data()`, which is null for no bytes, and `copy(from,
// to)`.
namespace weft::staging {

template <class Stage, class... Context>
class Staged {
 public:
  [[nodiscard]] const View& view() const { return staged_; }

 protected:
  Staged(Context... context, const View& view, const Layout& wanted, size_t alignment)
      : stage_(context...,
               suits(view, wanted, alignment) ? 0 : wanted.numel() * element_size(wanted.dtype)),
        staged_{wanted, is_copy() ? stage_.data() : view.data, view.device} {}

  [[nodiscard]] bool is_copy() const { return stage_.data() != nullptr; }
  [[nodiscard]] const Stage& stage() const { return stage_; }

 private:
  static bool suits(const View& view, const Layout& wanted, size_t alignment) {
    return view.dtype == wanted.dtype && same_order(view, wanted) &&
           (reinterpret_cast<uintptr_t>(view.data) & (alignment - 1)) == 0;
  }

  Stage stage_;
  View staged_;
};

template <class Stage, class... Context>
class Input : public Staged<Stage, Context...> {
 public:
  Input(Context... context, const View& input, const Layout& wanted, size_t alignment = 1)
      : Staged<Stage, Context...>(context..., input, wanted, alignment) {
    if (this->is_copy()) this->stage().copy(input, this->view());
  }

  template <class T>
  [[nodiscard]] const T* data() const {
    return this->view().template as<T>();
  }
};

template <class Stage, class... Context>
class Output : public Staged<Stage, Context...> {
 public:
  Output(Context... context, const View& output, const Layout& wanted, size_t alignment = 1)
      : Staged<Stage, Context...>(context..., output, wanted, alignment) {
    if (this->is_copy()) original_.emplace(output);
  }

  template <class T>
  [[nodiscard]] T* data() const {
    return this->view().template as<T>();
  }

  /// For a kernel that reads its output too.
  void read_first() const {
    if (original_) this->stage().copy(*original_, this->view());
  }
  /// Call it after the kernel.
  void write_back() const {
    if (original_) this->stage().copy(this->view(), *original_);
  }

 private:
  std::optional<View> original_;
};

}  // namespace weft::staging

#pragma once

// How Python values become Weft's argument types, and back.

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "weft/core/tensor.h"
#include "weft/ops/reduction.h"

namespace weft::python {

namespace nb = nanobind;

/// A bool, or a real number of Python's or NumPy's. An integer must fit in int64.
[[nodiscard]] std::optional<Scalar> as_scalar(nb::handle value) noexcept;
[[nodiscard]] std::optional<Operand> as_operand(nb::handle value) noexcept;
/// One integer or a sequence of them.
[[nodiscard]] std::optional<std::vector<int64_t>> as_integers(nb::handle value) noexcept;
/// One integer or two.
[[nodiscard]] std::optional<Size2d> as_size2d(nb::handle value) noexcept;

[[nodiscard]] nb::handle to_python(const Shape& shape) noexcept;
[[nodiscard]] nb::handle to_python(ValuesAndIndices result) noexcept;

/// A caster for an argument type that has no default constructor.
template <class T, std::optional<T> (*Read)(nb::handle) noexcept>
struct ArgumentCaster {
  using Value = T;
  template <class>
  using Cast = T;
  template <class>
  static constexpr bool can_cast() {
    return true;
  }

  bool from_python(nb::handle source, uint32_t /*flags*/,
                   nb::detail::cleanup_list* /*cleanup*/) noexcept {
    value = Read(source);
    return value.has_value();
  }
  explicit operator T() { return std::move(*value); }

  std::optional<T> value;
};

}  // namespace weft::python

// NOLINTBEGIN(readability-identifier-naming): nanobind chooses these names
namespace nanobind::detail {

template <>
struct type_caster<weft::Scalar>
    : weft::python::ArgumentCaster<weft::Scalar, weft::python::as_scalar> {
  static constexpr auto Name = const_name("float");
};

template <>
struct type_caster<weft::Operand>
    : weft::python::ArgumentCaster<weft::Operand, weft::python::as_operand> {
  static constexpr auto Name = const_name<weft::Tensor>() + const_name(" | float");
};

template <>
struct type_caster<weft::Size2d>
    : weft::python::ArgumentCaster<weft::Size2d, weft::python::as_size2d> {
  static constexpr auto Name = const_name("int | collections.abc.Sequence[int]");
};

/// Casters may not throw, so the `Shape` is made afterwards, and too many sizes throw there.
template <>
struct type_caster<weft::Shape>
    : weft::python::ArgumentCaster<std::vector<int64_t>, weft::python::as_integers> {
  static constexpr auto Name = io_name("int | collections.abc.Sequence[int]", "tuple[int, ...]");
  using Value = weft::Shape;
  template <class>
  using Cast = weft::Shape;
  template <class>
  [[nodiscard]] bool can_cast() const {
    return value->size() <= weft::max_rank;
  }
  explicit operator weft::Shape() { return *value; }

  static handle from_cpp(const weft::Shape& shape, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    return weft::python::to_python(shape);
  }
};

template <>
struct type_caster<weft::ValuesAndIndices> {
  static constexpr auto Name = const_name("weft._results.ValuesAndIndices");

  static handle from_cpp(weft::ValuesAndIndices result, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    return weft::python::to_python(std::move(result));
  }
};

}  // namespace nanobind::detail
// NOLINTEND(readability-identifier-naming)

#include "weft/ops/random.h"

#include "bindings.h"

namespace weft::python {
namespace {

using Self = const Tensor&;

void bind_generator(nb::module_& m) {
  const auto reseed = [](Generator& self, uint64_t seed) -> Generator& {
    return self = Generator(seed);
  };
  nb::class_<Generator>(m, "Generator", "A source of random tensors.")
      .def(nb::init<uint64_t>(), "seed"_a = 0)
      .def("manual_seed", reseed, "seed"_a, returns_self)
      .def("initial_seed", &Generator::initial_seed)
      .def("fold_in", &Generator::fold_in, "n"_a)
      .def("get_state", &Generator::get_state)
      .def("set_state", &Generator::set_state, "new_state"_a);
  m.attr("default_generator") = nb::cast(&default_generator(), nb::rv_policy::reference);
  m.def("manual_seed", &manual_seed, "seed"_a);
}

/// Binds `draw(model, options)`, where the options end in the two parameters of a distribution.
template <class Model, class Options, class Draw>
void def_draw(nb::module_& m, const char* name, Draw draw, const char* model, const char* first,
              const char* second) {
  const auto call = [draw](const Model& like, Generator* generator, OptionalDType dtype,
                           const DeviceName& device, bool requires_grad, double a, double b) {
    return draw(like, Options{{}, generator, dtype, device_named(device), requires_grad, a, b});
  };
  m.def(name, call, nb::arg(model), nb::kw_only(), "generator"_a = nb::none(),
        "dtype"_a = nb::none(), "device"_a = nb::none(), "requires_grad"_a = false,
        nb::arg(first) = 0.0, nb::arg(second) = 1.0);
}

template <class Options>
void def_distribution(nb::module_& m, const char* name,
                      Tensor (*of_shape)(const Shape&, const Options&),
                      Tensor (*like)(Self, const Options&), const char* first, const char* second) {
  const auto shaped = [of_shape](const Shape& size, const Options& options) {
    const nb::gil_scoped_release unlocked;
    return of_shape(size, options);
  };
  const auto spread = [shaped](const nb::args& size, const Options& options) {
    return shaped(shape_from(size), options);
  };
  const auto alike = [like](Self model, const Options& options) {
    const nb::gil_scoped_release unlocked;
    return like(model, options);
  };
  def_draw<Shape, Options>(m, name, shaped, "size", first, second);
  def_draw<nb::args, Options>(m, name, spread, "size", first, second);
  def_draw<Tensor, Options>(m, (name + std::string("_like")).c_str(), alike, "input", first,
                            second);
}

/// Binds `draw(arguments..., options)` for the ops that draw integers.
template <class... Arguments, class... Names>
void def_integers(nb::module_& m, const char* name,
                  std::type_identity_t<Tensor (*)(Arguments..., const RandintOptions&)> draw,
                  const Names&... names) {
  const auto call = [draw](Arguments... arguments, Generator* generator, OptionalDType dtype,
                           const DeviceName& device, bool requires_grad) {
    return draw(arguments..., {.generator = generator,
                               .dtype = dtype,
                               .device = device_named(device),
                               .requires_grad = requires_grad});
  };
  def(m, name, call, names..., nb::kw_only(), "generator"_a = nb::none(), "dtype"_a = nb::none(),
      "device"_a = nb::none(), "requires_grad"_a = false);
}

void bind_choices(nb::module_& m) {
  def_integers<int64_t, const Shape&>(m, "randint", randint, "high"_a, "size"_a);
  def_integers<int64_t, int64_t, const Shape&>(m, "randint", randint, "low"_a, "high"_a, "size"_a);
  def_integers<int64_t>(m, "randperm", randperm, "n"_a);

  const auto tossed = [](Self probabilities, Generator* generator) {
    return bernoulli(probabilities, {.generator = generator});
  };
  def(m, "bernoulli", tossed, "input"_a, nb::kw_only(), "generator"_a = nb::none());
  const auto sampled = [](Self weights, int64_t count, bool replacement, Generator* generator) {
    return multinomial(weights, count, {.replacement = replacement, .generator = generator});
  };
  def(m, "multinomial", sampled, "input"_a, "num_samples"_a, "replacement"_a = false, nb::kw_only(),
      "generator"_a = nb::none());
}

void bind_fills(TensorClass& tensor) {
  const auto uniform = [](Self x, double low, double high, Generator* generator) -> Self {
    return x.uniform_(low, high, {.generator = generator});
  };
  // PyTorch calls these `from` and `to`, the first of which is not a name in Python.
  def(tensor, "uniform_", +uniform, "low"_a = 0.0, "high"_a = 1.0, nb::kw_only(),
      "generator"_a = nb::none(), returns_self);
  const auto normal = [](Self x, double mean, double deviation, Generator* generator) -> Self {
    return x.normal_(mean, deviation, {.generator = generator});
  };
  def(tensor, "normal_", +normal, "mean"_a = 0.0, "std"_a = 1.0, nb::kw_only(),
      "generator"_a = nb::none(), returns_self);
  const auto exponential = [](Self x, double rate, Generator* generator) -> Self {
    return x.exponential_(rate, {.generator = generator});
  };
  def(tensor, "exponential_", exponential, "lambd"_a = 1.0, nb::kw_only(),
      "generator"_a = nb::none(), returns_self);
}

}  // namespace

void bind_random(nb::module_& m, TensorClass& tensor) {
  bind_generator(m);
  def_distribution(m, "rand", rand, rand_like, "low", "high");
  def_distribution(m, "randn", randn, randn_like, "mean", "std");
  bind_choices(m);
  bind_fills(tensor);
}

}  // namespace weft::python

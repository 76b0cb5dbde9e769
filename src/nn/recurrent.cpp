// Every kind carries an `LSTMState`, whose `c` is absent outside an LSTM. Nothing here uses
// `std::vector` while it runs, so that a streaming step never calls `malloc`.

#include "weft/nn/recurrent.h"

#include <array>

#include "core/blocks.h"
#include "core/tensor_impl.h"
#include "nn/construction.h"
#include "ops/autocast.h"
#include "ops/checks.h"
#include "ops/joining.h"
#include "ops/views.h"
#include "weft/ops/activation.h"
#include "weft/ops/dropout.h"
#include "weft/ops/matmul.h"

namespace weft::nn {
namespace {

using detail::Recurrence;

std::string_view network_name(Recurrence kind) {
  if (kind == Recurrence::lstm) return "LSTM";
  return kind == Recurrence::gru ? "GRU" : "RNN";
}

std::string_view cell_name(Recurrence kind) {
  if (kind == Recurrence::lstm) return "LSTMCell";
  return kind == Recurrence::gru ? "GRUCell" : "RNNCell";
}

Recurrence recurrence_of(std::string_view name, Nonlinearity nonlinearity) {
  if (nonlinearity != Nonlinearity::tanh && nonlinearity != Nonlinearity::relu) {
    fail<Error>("{}: the nonlinearity must be tanh or relu", name);
  }
  return nonlinearity == Nonlinearity::tanh ? Recurrence::tanh : Recurrence::relu;
}

RecurrentWeights new_weights(std::string_view name, Recurrence kind, int64_t inputs, int64_t hidden,
                             int64_t projected, const auto& options) {
  require_size(name, "input_size", inputs, 1);
  require_size(name, "hidden_size", hidden, 1);
  const int64_t gates = kind == Recurrence::lstm ? 4 : kind == Recurrence::gru ? 3 : 1;
  const int64_t rows = contiguous_layout({gates, hidden}, uint8).numel();
  const auto draw = [&](bool wanted, const Shape& shape) {
    return wanted ? fan_in_uniform(name, shape, static_cast<double>(hidden), options) : Tensor();
  };
  return {draw(true, {rows, inputs}), draw(true, {rows, projected > 0 ? projected : hidden}),
          draw(options.bias, rows), draw(options.bias, rows),
          draw(projected > 0, {projected, hidden})};
}

void show(Members& m, RecurrentWeights& weights, const std::string& suffix) {
  m("weight_ih" + suffix, weights.weight_ih)("weight_hh" + suffix, weights.weight_hh);
  m("bias_ih" + suffix, weights.bias_ih)("bias_hh" + suffix, weights.bias_hh);
  m("weight_hr" + suffix, weights.weight_hr);
}

std::string describe_nonlinearity(Recurrence kind) {
  return kind == Recurrence::relu ? ", nonlinearity=relu" : "";
}

/// `count` equal runs of the rows of `x`, or that many absent tensors.
Vector<Tensor> runs_of_rows(std::string_view name, const Tensor& x, int64_t count) {
  Vector<Tensor> runs(static_cast<size_t>(count));
  if (x.defined()) cut_evenly(name, x, 0, runs);
  return runs;
}

/// One layer in one direction, on batches [N, size]. Under `Autocast` it casts its weights once.
class Cell {
 public:
  Cell(std::string_view name, Recurrence kind, const RecurrentWeights& weights)
      : name_(name),
        kind_(kind),
        weights_{autocast_down(weights.weight_ih), autocast_down(weights.weight_hh),
                 autocast_down(weights.bias_ih), autocast_down(weights.bias_hh),
                 autocast_down(weights.weight_hr)} {}

  /// What the gates get that does not depend on the state, for the inputs of any number of steps.
  [[nodiscard]] Tensor drive(Tensor x) const {
    require_same_dtype(name_, "x", x.dtype(), "the weight", weights_.weight_ih.dtype());
    // A GRU's reset gate scales its second bias.
    const bool merges = kind_ != Recurrence::gru && weights_.bias_hh.defined();
    return linear(std::move(x), weights_.weight_ih,
                  merges ? weights_.bias_ih + weights_.bias_hh : weights_.bias_ih);
  }

  [[nodiscard]] LSTMState step(Tensor driven, LSTMState state) const {
    if (kind_ == Recurrence::gru) return {gru_step(driven, std::move(state.h))};
    Tensor sums = linear(std::move(state.h), weights_.weight_hh, std::move(driven));
    if (kind_ == Recurrence::lstm) return lstm_step(sums, state.c);
    return {kind_ == Recurrence::tanh ? tanh(std::move(sums)) : relu(std::move(sums))};
  }

  /// The `h` of every step, one below another. `state` goes from the first to the last.
  [[nodiscard]] Tensor sweep(const Tensor& x, int64_t length, bool reverse,
                             LSTMState& state) const {
    Vector<Tensor> steps = runs_of_rows(name_, drive(x), length);
    for (int64_t i = 0; i < length; ++i) {
      Tensor& slot = steps[static_cast<size_t>(reverse ? length - 1 - i : i)];
      state = step(std::move(slot), std::move(state));
      slot = state.h;
    }
    return joined(name_, steps, 0);
  }

 private:
  template <size_t Count>
  [[nodiscard]] std::array<Tensor, Count> gates_of(const Tensor& sums) const {
    std::array<Tensor, Count> gates;
    cut_evenly(name_, sums, 1, gates);
    return gates;
  }

  [[nodiscard]] Tensor gru_step(const Tensor& driven, Tensor h) const {
    const auto [x_reset, x_update, x_new] = gates_of<3>(driven);
    const auto [h_reset, h_update, h_new] =
        gates_of<3>(linear(h, weights_.weight_hh, weights_.bias_hh));
    return lerp(tanh(addcmul(x_new, sigmoid(x_reset + h_reset), h_new)), std::move(h),
                sigmoid(x_update + h_update));
  }

  [[nodiscard]] LSTMState lstm_step(const Tensor& sums, const Tensor& old_c) const {
    const auto [input, forget, cell, output] = gates_of<4>(sums);
    Tensor c = addcmul(sigmoid(forget) * old_c, sigmoid(input), tanh(cell));
    Tensor h = sigmoid(output) * tanh(c);
    if (weights_.weight_hr.defined()) h = linear(std::move(h), weights_.weight_hr);
    return {std::move(h), std::move(c)};
  }

  std::string_view name_;
  Recurrence kind_;
  RecurrentWeights weights_;
};

/// The state that `x` starts from, as rows. Each part must be `outer` and then its own size.
LSTMState starting_state(std::string_view name, Recurrence kind, const RecurrentWeights& weights,
                         const Tensor& x, LSTMState given, const Shape& outer) {
  const auto checked = [&](std::string_view role, Tensor part, int64_t size) {
    const Shape rows{product(outer), size};
    if (!part.defined()) return zeros(rows, {.dtype = x.dtype(), .device = x.device()});
    part = autocast_down(std::move(part));
    if (const Shape shape = inserted(outer, outer.size(), size); part.shape() != shape) {
      fail<ShapeError>("{}: {} is {}, but x {} needs {}", name, role, part.shape(), x.shape(),
                       shape);
    }
    require_same_dtype(name, "x", x.dtype(), role, part.dtype());
    return reshaped(std::move(part), rows);
  };
  LSTMState state{checked("h", std::move(given.h), weights.weight_hh.size(1))};
  if (kind == Recurrence::lstm) {
    state.c = checked("c", std::move(given.c), weights.weight_hh.size(0) / 4);
  }
  return state;
}

/// Rows of a state or an output, as `outer` and then their size. An absent tensor stays so.
Tensor unfolded(Tensor rows, const Shape& outer) {
  if (!rows.defined()) return rows;
  const Shape shape = inserted(outer, outer.size(), rows.size(1));
  return reshaped(std::move(rows), shape);
}

LSTMOptions without_projection(const auto& options) {
  return {.num_layers = options.num_layers,
          .bias = options.bias,
          .batch_first = options.batch_first,
          .dropout = options.dropout,
          .bidirectional = options.bidirectional,
          .device = options.device,
          .dtype = options.dtype};
}

RNNResult without_c(LSTMResult result) {
  return {std::move(result.output), std::move(result.state.h)};
}

}  // namespace

RNNBase::RNNBase(Recurrence kind, int64_t input_size, int64_t hidden_size,
                 const LSTMOptions& options)
    : kind_(kind), input_size_(input_size), hidden_size_(hidden_size), options_(options) {
  const std::string_view name = network_name(kind);
  require_size(name, "num_layers", options.num_layers, 1);
  require_share(name, "dropout", options.dropout);
  const int64_t projected = options.proj_size;
  if (projected < 0 || (projected > 0 && projected >= hidden_size)) {
    fail<ShapeError>("{}: proj_size is {}; use 0, or less than the hidden_size of {}", name,
                     projected, hidden_size);
  }
  const int64_t directions = options.bidirectional ? 2 : 1;
  for (int64_t layer = 0, inputs = input_size; layer < options.num_layers; ++layer) {
    for (int64_t direction = 0; direction < directions; ++direction) {
      all_weights.push_back(new_weights(name, kind, inputs, hidden_size, projected, options));
    }
    inputs = directions * all_weights.back().weight_hh.size(1);
  }
}

void RNNBase::members(Members& m) {
  const size_t directions = options_.bidirectional ? 2 : 1;
  for (size_t i = 0; i < all_weights.size(); ++i) {
    show(m, all_weights[i], text("_l{}{}", i / directions, i % directions == 1 ? "_reverse" : ""));
  }
}

std::string RNNBase::extra_repr() const {
  std::string line = text("{}, {}", input_size_, hidden_size_);
  if (options_.proj_size != 0) line += text(", proj_size={}", options_.proj_size);
  if (options_.num_layers != 1) line += text(", num_layers={}", options_.num_layers);
  if (!options_.bias) line += ", bias=false";
  if (options_.batch_first) line += ", batch_first=true";
  if (options_.dropout != 0) line += text(", dropout={}", options_.dropout);
  if (options_.bidirectional) line += ", bidirectional=true";
  return line + describe_nonlinearity(kind_);
}

LSTMResult RNNBase::run(Tensor x, LSTMState state) const {
  const std::string_view name = network_name(kind_);
  const Shape shape = impl(x, name).shape;
  const bool batched = shape.size() == 3;
  const bool transposes = batched && options_.batch_first;
  if ((!batched && shape.size() != 2) || shape.back() != input_size_ ||
      shape[transposes ? 1 : 0] == 0) {
    fail<ShapeError>("{}: x is {}, but must be [{}, {}] or [L, {}], with L at least 1", name, shape,
                     options_.batch_first ? "N, L" : "L, N", input_size_, input_size_);
  }
  x = autocast_down(std::move(x));
  const int64_t length = shape[transposes ? 1 : 0];
  const int64_t batch = batched ? shape[transposes ? 0 : 1] : 1;
  const auto with_batch = [&](int64_t size) { return batched ? Shape{size, batch} : Shape{size}; };
  const int64_t cells = std::ssize(all_weights);
  state = starting_state(name, kind_, all_weights[0], x, std::move(state), with_batch(cells));
  Vector<Tensor> h = runs_of_rows(name, state.h, cells);
  Vector<Tensor> c = runs_of_rows(name, state.c, cells);

  x = reshaped(transposes ? x.transpose(0, 1) : x, {length * batch, input_size_});
  const size_t directions = options_.bidirectional ? 2 : 1;
  for (size_t first = 0; first < all_weights.size(); first += directions) {
    if (first > 0) x = dropout(std::move(x), {.p = options_.dropout, .training = is_training()});
    std::array<Tensor, 2> outputs;
    for (size_t i = first; i < first + directions; ++i) {
      LSTMState carried{std::move(h[i]), std::move(c[i])};
      outputs[i - first] = Cell(name, kind_, all_weights[i]).sweep(x, length, i > first, carried);
      h[i] = std::move(carried.h);
      c[i] = std::move(carried.c);
    }
    x = directions == 1 ? std::move(outputs[0]) : joined(name, outputs, 1);
  }

  x = unfolded(std::move(x), with_batch(length));
  return {transposes ? x.transpose(0, 1) : x,
          {unfolded(joined(name, h, 0), with_batch(cells)),
           unfolded(state.c.defined() ? joined(name, c, 0) : Tensor(), with_batch(cells))}};
}

RNN::RNN(int64_t input_size, int64_t hidden_size, const RNNOptions& options)
    : RNNBase(recurrence_of("RNN", options.nonlinearity), input_size, hidden_size,
              without_projection(options)) {}

RNNResult RNN::operator()(Tensor x, Tensor h_0) const {
  return without_c(run(std::move(x), {std::move(h_0)}));
}

GRU::GRU(int64_t input_size, int64_t hidden_size, const GRUOptions& options)
    : RNNBase(Recurrence::gru, input_size, hidden_size, without_projection(options)) {}

RNNResult GRU::operator()(Tensor x, Tensor h_0) const {
  return without_c(run(std::move(x), {std::move(h_0)}));
}

LSTM::LSTM(int64_t input_size, int64_t hidden_size, const LSTMOptions& options)
    : RNNBase(Recurrence::lstm, input_size, hidden_size, options) {}

LSTMResult LSTM::operator()(Tensor x, LSTMState state) const {
  return run(std::move(x), std::move(state));
}

RNNCellBase::RNNCellBase(Recurrence kind, int64_t input_size, int64_t hidden_size,
                         const CellOptions& options)
    : RecurrentWeights(new_weights(cell_name(kind), kind, input_size, hidden_size, 0, options)),
      kind_(kind) {}

void RNNCellBase::members(Members& m) { show(m, *this, ""); }

std::string RNNCellBase::extra_repr() const {
  return text("{}, {}{}{}", weight_ih.size(1), weight_hh.size(1),
              bias_ih.defined() ? "" : ", bias=false", describe_nonlinearity(kind_));
}

LSTMState RNNCellBase::run(Tensor x, LSTMState state) const {
  const std::string_view name = cell_name(kind_);
  const Shape shape = impl(x, name).shape;
  const int64_t inputs = weight_ih.size(1);
  if (shape.empty() || shape.size() > 2 || shape.back() != inputs) {
    fail<ShapeError>("{}: x is {}, but must be [N, {}] or [{}]", name, shape, inputs, inputs);
  }
  x = autocast_down(std::move(x));
  const Shape outer = without(shape, shape.size() - 1);
  state = starting_state(name, kind_, *this, x, std::move(state), outer);
  const Cell cell(name, kind_, *this);
  state = cell.step(cell.drive(reshaped(std::move(x), {product(outer), inputs})), std::move(state));
  return {unfolded(std::move(state.h), outer), unfolded(std::move(state.c), outer)};
}

RNNCell::RNNCell(int64_t input_size, int64_t hidden_size, const RNNCellOptions& options)
    : RNNCellBase(recurrence_of("RNNCell", options.nonlinearity), input_size, hidden_size,
                  {.bias = options.bias, .device = options.device, .dtype = options.dtype}) {}

Tensor RNNCell::operator()(Tensor x, Tensor h) const { return run(std::move(x), {std::move(h)}).h; }

GRUCell::GRUCell(int64_t input_size, int64_t hidden_size, const CellOptions& options)
    : RNNCellBase(Recurrence::gru, input_size, hidden_size, options) {}

Tensor GRUCell::operator()(Tensor x, Tensor h) const { return run(std::move(x), {std::move(h)}).h; }

LSTMCell::LSTMCell(int64_t input_size, int64_t hidden_size, const CellOptions& options)
    : RNNCellBase(Recurrence::lstm, input_size, hidden_size, options) {}

LSTMState LSTMCell::operator()(Tensor x, LSTMState state) const {
  return run(std::move(x), std::move(state));
}

}  // namespace weft::nn

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "weft/nn/init.h"
#include "weft/nn/module.h"

namespace weft::detail {
enum class Recurrence : uint8_t { tanh, relu, gru, lstm };
}

// Recurrent networks and their single steps. An absent state is zeros. Parameters start uniform
// within `1 / sqrt(hidden_size)` of zero, and by default are float32, on `default_device()`.
namespace weft::nn {

/// The parameters of one layer in one direction. Each of its G gates has `hidden_size` rows: one in
/// an RNN; reset, update and new in a GRU; and input, forget, cell and output in an LSTM.
struct RecurrentWeights {
  Tensor weight_ih;  ///< [G * hidden_size, inputs]
  Tensor weight_hh;  ///< [G * hidden_size, outputs]
  Tensor bias_ih;    ///< [G * hidden_size], or absent. So is `bias_hh`.
  Tensor bias_hh;
  Tensor weight_hr;  ///< [proj_size, hidden_size] in an LSTM that projects, and otherwise absent.
};

/// An LSTM's hidden state and cell state.
struct LSTMState {
  Tensor h{};
  Tensor c{};
};

struct RNNOptions {
  detail::ByName _{};
  int64_t num_layers = 1;
  Nonlinearity nonlinearity = Nonlinearity::tanh;  ///< Or `relu`.
  bool bias = true;
  bool batch_first = false;
  double dropout = 0;  ///< Between layers, in training.
  bool bidirectional = false;
  std::optional<Device> device{};
  std::optional<DType> dtype{};
};

struct GRUOptions {
  detail::ByName _{};
  int64_t num_layers = 1;
  bool bias = true;
  bool batch_first = false;
  double dropout = 0;
  bool bidirectional = false;
  std::optional<Device> device{};
  std::optional<DType> dtype{};
};

struct LSTMOptions {
  detail::ByName _{};
  int64_t num_layers = 1;
  bool bias = true;
  bool batch_first = false;
  double dropout = 0;
  bool bidirectional = false;
  int64_t proj_size = 0;  ///< If above 0, each `h` is projected down to this size.
  std::optional<Device> device{};
  std::optional<DType> dtype{};
};

/// `auto [output, h_n] = gru(x, h_0);`
struct RNNResult {
  Tensor output;
  Tensor h_n;
};

/// `auto [output, state] = lstm(x, {h_0, c_0});`
struct LSTMResult {
  Tensor output;
  LSTMState state;
};

/// A network over whole sequences. `x` is [L, N, input_size], or with `batch_first`
/// [N, L, input_size]. The output is laid out alike, with the last layer's `h` of each direction
/// side by side. A state is [num_layers * directions, N, size]. N may be left out of both.
class WEFT_API RNNBase : public Module {
 public:
  void members(Members& m) override;
  [[nodiscard]] std::string extra_repr() const override;

  /// Layer by layer, with the forward direction before the reverse.
  std::vector<RecurrentWeights> all_weights;

 private:
  friend class RNN;
  friend class GRU;
  friend class LSTM;

  RNNBase(detail::Recurrence kind, int64_t input_size, int64_t hidden_size,
          const LSTMOptions& options);

  [[nodiscard]] LSTMResult run(Tensor x, LSTMState state) const;

  detail::Recurrence kind_;
  int64_t input_size_;
  int64_t hidden_size_;
  LSTMOptions options_;
};

/// Elman's recurrent network. `RNNBase` has the shapes.
class WEFT_API RNN : public RNNBase {
 public:
  RNN(int64_t input_size, int64_t hidden_size, const RNNOptions& options = {});
  RNNResult operator()(Tensor x, Tensor h_0 = {}) const;
};

/// Gated recurrent units. `RNNBase` has the shapes.
class WEFT_API GRU : public RNNBase {
 public:
  GRU(int64_t input_size, int64_t hidden_size, const GRUOptions& options = {});
  RNNResult operator()(Tensor x, Tensor h_0 = {}) const;
};

/// Long short-term memory. `RNNBase` has the shapes.
class WEFT_API LSTM : public RNNBase {
 public:
  LSTM(int64_t input_size, int64_t hidden_size, const LSTMOptions& options = {});
  LSTMResult operator()(Tensor x, LSTMState state = {}) const;
};

struct RNNCellOptions {
  detail::ByName _{};
  bool bias = true;
  Nonlinearity nonlinearity = Nonlinearity::tanh;  ///< Or `relu`.
  std::optional<Device> device{};
  std::optional<DType> dtype{};
};

struct CellOptions {
  detail::ByName _{};
  bool bias = true;
  std::optional<Device> device{};
  std::optional<DType> dtype{};
};

/// A single step, from `x` [N, input_size] and a state [N, hidden_size] to the next state. N may be
/// left out of both.
class WEFT_API RNNCellBase : public Module, private RecurrentWeights {
 public:
  using RecurrentWeights::bias_hh;
  using RecurrentWeights::bias_ih;
  using RecurrentWeights::weight_hh;
  using RecurrentWeights::weight_ih;

  void members(Members& m) override;
  [[nodiscard]] std::string extra_repr() const override;

 private:
  friend class RNNCell;
  friend class GRUCell;
  friend class LSTMCell;

  RNNCellBase(detail::Recurrence kind, int64_t input_size, int64_t hidden_size,
              const CellOptions& options);

  [[nodiscard]] LSTMState run(Tensor x, LSTMState state) const;

  detail::Recurrence kind_;
};

class WEFT_API RNNCell : public RNNCellBase {
 public:
  RNNCell(int64_t input_size, int64_t hidden_size, const RNNCellOptions& options = {});
  Tensor operator()(Tensor x, Tensor h = {}) const;
};

class WEFT_API GRUCell : public RNNCellBase {
 public:
  GRUCell(int64_t input_size, int64_t hidden_size, const CellOptions& options = {});
  Tensor operator()(Tensor x, Tensor h = {}) const;
};

class WEFT_API LSTMCell : public RNNCellBase {
 public:
  LSTMCell(int64_t input_size, int64_t hidden_size, const CellOptions& options = {});
  LSTMState operator()(Tensor x, LSTMState state = {}) const;
};

}  // namespace weft::nn

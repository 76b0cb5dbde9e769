#pragma once

#include <cstdint>
#include <string>
#include <type_traits>

#include "weft/nn/module.h"
#include "weft/ops/activation.h"

// The activation functions, as layers for a `Sequential`.
namespace weft::nn {

class WEFT_API ReLU : public Layer {
 public:
  Tensor forward(Tensor x) override;
};

/// `hardtanh(x, 0, 6)`
class WEFT_API ReLU6 : public Layer {
 public:
  Tensor forward(Tensor x) override;
};

class WEFT_API SiLU : public Layer {
 public:
  Tensor forward(Tensor x) override;
};

class WEFT_API Mish : public Layer {
 public:
  Tensor forward(Tensor x) override;
};

class WEFT_API Hardswish : public Layer {
 public:
  Tensor forward(Tensor x) override;
};

class WEFT_API Sigmoid : public Layer {
 public:
  Tensor forward(Tensor x) override;
};

class WEFT_API Tanh : public Layer {
 public:
  Tensor forward(Tensor x) override;
};

/// `LeakyReLU(0.2)` or `LeakyReLU({.negative_slope = 0.2})`.
class WEFT_API LeakyReLU : public Layer {
 public:
  explicit LeakyReLU(const LeakyReluOptions& options = {}) : options_(options) {}
  // A template only so that it loses ties, like `Dropout`'s.
  template <class Number>
    requires std::is_arithmetic_v<Number>
  explicit LeakyReLU(Number negative_slope)
      : options_{.negative_slope = static_cast<double>(negative_slope)} {}

  Tensor forward(Tensor x) override;
  [[nodiscard]] std::string extra_repr() const override;

 private:
  LeakyReluOptions options_;
};

class WEFT_API ELU : public Layer {
 public:
  explicit ELU(const EluOptions& options = {}) : options_(options) {}

  Tensor forward(Tensor x) override;
  [[nodiscard]] std::string extra_repr() const override;

 private:
  EluOptions options_;
};

class WEFT_API GELU : public Layer {
 public:
  explicit GELU(const GeluOptions& options = {}) : options_(options) {}

  Tensor forward(Tensor x) override;
  [[nodiscard]] std::string extra_repr() const override;

 private:
  GeluOptions options_;
};

class WEFT_API Softplus : public Layer {
 public:
  explicit Softplus(const SoftplusOptions& options = {}) : options_(options) {}

  Tensor forward(Tensor x) override;
  [[nodiscard]] std::string extra_repr() const override;

 private:
  SoftplusOptions options_;
};

class WEFT_API Hardtanh : public Layer {
 public:
  explicit Hardtanh(Scalar min_val = -1, Scalar max_val = 1)
      : min_val_(min_val), max_val_(max_val) {}

  Tensor forward(Tensor x) override;
  [[nodiscard]] std::string extra_repr() const override;

 private:
  Scalar min_val_;
  Scalar max_val_;
};

class WEFT_API Softmax : public Layer {
 public:
  explicit Softmax(int64_t dim) : dim_(dim) {}

  Tensor forward(Tensor x) override;
  [[nodiscard]] std::string extra_repr() const override;

 private:
  int64_t dim_;
};

class WEFT_API LogSoftmax : public Layer {
 public:
  explicit LogSoftmax(int64_t dim) : dim_(dim) {}

  Tensor forward(Tensor x) override;
  [[nodiscard]] std::string extra_repr() const override;

 private:
  int64_t dim_;
};

}  // namespace weft::nn

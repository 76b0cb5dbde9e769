#pragma once

#include <cstdint>
#include <string>

#include "weft/nn/module.h"
#include "weft/ops/pooling.h"

// The pooling functions, as layers for a `Sequential`.
namespace weft::nn {

class WEFT_API MaxPool1d : public Layer {
 public:
  explicit MaxPool1d(int64_t kernel_size, const MaxPool1dOptions& options = {})
      : kernel_size_(kernel_size), options_(options) {}

  Tensor forward(Tensor x) override;
  [[nodiscard]] std::string extra_repr() const override;

 private:
  int64_t kernel_size_;
  MaxPool1dOptions options_;
};

class WEFT_API MaxPool2d : public Layer {
 public:
  explicit MaxPool2d(Size2d kernel_size, const MaxPool2dOptions& options = {})
      : kernel_size_(kernel_size), options_(options) {}

  Tensor forward(Tensor x) override;
  [[nodiscard]] std::string extra_repr() const override;

 private:
  friend struct Reordering;

  Size2d kernel_size_;
  MaxPool2dOptions options_;
};

class WEFT_API AvgPool1d : public Layer {
 public:
  explicit AvgPool1d(int64_t kernel_size, const AvgPool1dOptions& options = {})
      : kernel_size_(kernel_size), options_(options) {}

  Tensor forward(Tensor x) override;
  [[nodiscard]] std::string extra_repr() const override;

 private:
  int64_t kernel_size_;
  AvgPool1dOptions options_;
};

class WEFT_API AvgPool2d : public Layer {
 public:
  explicit AvgPool2d(Size2d kernel_size, const AvgPool2dOptions& options = {})
      : kernel_size_(kernel_size), options_(options) {}

  Tensor forward(Tensor x) override;
  [[nodiscard]] std::string extra_repr() const override;

 private:
  Size2d kernel_size_;
  AvgPool2dOptions options_;
};

class WEFT_API AdaptiveMaxPool1d : public Layer {
 public:
  explicit AdaptiveMaxPool1d(int64_t output_size) : output_size_(output_size) {}

  Tensor forward(Tensor x) override;
  [[nodiscard]] std::string extra_repr() const override;

 private:
  int64_t output_size_;
};

class WEFT_API AdaptiveMaxPool2d : public Layer {
 public:
  explicit AdaptiveMaxPool2d(Size2d output_size) : output_size_(output_size) {}

  Tensor forward(Tensor x) override;
  [[nodiscard]] std::string extra_repr() const override;

 private:
  Size2d output_size_;
};

class WEFT_API AdaptiveAvgPool1d : public Layer {
 public:
  explicit AdaptiveAvgPool1d(int64_t output_size) : output_size_(output_size) {}

  Tensor forward(Tensor x) override;
  [[nodiscard]] std::string extra_repr() const override;

 private:
  int64_t output_size_;
};

class WEFT_API AdaptiveAvgPool2d : public Layer {
 public:
  explicit AdaptiveAvgPool2d(Size2d output_size) : output_size_(output_size) {}

  Tensor forward(Tensor x) override;
  [[nodiscard]] std::string extra_repr() const override;

 private:
  Size2d output_size_;
};

}  // namespace weft::nn

#pragma once

// What the fragments of each page take for granted. docs/ops/losses.md has `ops_losses_md`.

#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <thread>

#include "harness/row.h"
#include "weft/dist.h"
#include "weft/weft.h"

using namespace weft;

namespace autograd_md {
extern Tensor x, y, z, a, b, gy, gz;
extern nn::Sequential block;
}  // namespace autograd_md

namespace cuda_md {
extern nn::Sequential net;
extern Tensor images;
extern float* pointer;
extern int64_t n;
extern CudaStream stream;
}  // namespace cuda_md

namespace data_md {
void step(Tensor images, Tensor labels);
}

namespace distributed_md {
using LeNet5 = nn::Sequential;
extern data::LabeledImages train;
extern optim::Adam adam;
extern int parts;
Tensor loss_of(int part);
}  // namespace distributed_md

namespace files_md {
extern nn::Sequential net;
extern Tensor x, y;
}  // namespace files_md

namespace from_pytorch_md {
struct Block;
struct Cube {
  Tensor forward(FunctionContext& context, Tensor x);
  Tensor backward(FunctionContext& context, Tensor gradient);
};
extern Block model;
extern nn::LSTM lstm;
extern optim::Adam optimizer;
extern Tensor x, y, w, mask, loss, kept;
extern std::vector<float> values;
extern Device device;
extern std::string path;
}  // namespace from_pytorch_md

namespace inspecting_md {
struct LanguageModel : nn::Module {
  Tensor loss(Tensor tokens, Tensor targets);
};
extern LanguageModel model;
extern nn::Sequential net;
extern Tensor example;
}  // namespace inspecting_md

namespace layers_md {
extern Tensor x, is_padding, next, h_0, frame, observations, advantages;
extern nn::LSTM lstm;
extern nn::GRU gru;
extern nn::LSTMCell cell;
extern nn::Conv2d conv;
extern nn::Embedding embed;
extern nn::Sequential net;
}  // namespace layers_md

namespace monitoring_md {
struct Net {
  nn::Linear fc1;
};
extern Net net;
extern data::Loader loader;
double train_step(const std::vector<Tensor>& batch);
}  // namespace monitoring_md

namespace profiling_md {
extern nn::Sequential net;
extern optim::Adam adam;
extern Tensor x, labels;
}  // namespace profiling_md

namespace tensors_md {
extern std::vector<float> matrix;
extern uint8_t* pixels;
extern int64_t r, c, rows, columns, height, width;
}  // namespace tensors_md

namespace testing_md {
using namespace weft::test;
extern Family rows;
}  // namespace testing_md

namespace training_md {
extern nn::Sequential net, head;
extern data::Loader loader;
extern int64_t epochs;
extern std::string path;
extern std::vector<Tensor> matrices, biases;
}  // namespace training_md

namespace ops_README_md {
extern Tensor x, weight;
}

namespace ops_losses_md {
extern Tensor logits, labels, x, target;
}

namespace ops_networks_md {
extern Tensor x, weight, bias;
}

namespace ops_normalization_md {
extern Tensor x, weight, bias, q, k, v;
}

namespace ops_reductions_md {
extern Tensor x, logits;
}

#pragma once

#include "dispatch/backend.h"

// The CPU's version of each kernel. Their contracts are in dispatch/kernels.h.
namespace weft::cpu {

void run(const kernel::Copy& op, Views in, Views out);
void run(const kernel::Transfer& op, Views in, Views out);
void run(const kernel::Fill& op, Views in, Views out);
void run(const kernel::Arange& op, Views in, Views out);
void run(const kernel::Uniform& op, Views in, Views out);
void run(const kernel::Normal& op, Views in, Views out);
void run(const kernel::RandomIntegers& op, Views in, Views out);
void run(const kernel::Permutation& op, Views in, Views out);
void run(const kernel::Elementwise& op, Views in, Views out);
void run(const kernel::Reduce& op, Views in, Views out);
void run(const kernel::Softmax& op, Views in, Views out);
void run(const kernel::SoftmaxBackward& op, Views in, Views out);
void run(const kernel::CrossEntropy& op, Views in, Views out);
void run(const kernel::CrossEntropyBackward& op, Views in, Views out);
void run(const kernel::IndexSelect& op, Views in, Views out);
void run(const kernel::IndexAdd& op, Views in, Views out);
void run(const kernel::OneHot& op, Views in, Views out);
void run(const kernel::Matmul& op, Views in, Views out);
void run(const kernel::Conv2d& op, Views in, Views out);
void run(const kernel::Conv2dInputGradient& op, Views in, Views out);
void run(const kernel::Conv2dWeightGradient& op, Views in, Views out);
void run(const kernel::MaxPool2d& op, Views in, Views out);
void run(const kernel::MaxPool2dGradient& op, Views in, Views out);
void run(const kernel::SgdStep& op, Views in, Views out);
void run(const kernel::AdamStep& op, Views in, Views out);

}  // namespace weft::cpu

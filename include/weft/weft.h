#pragma once

// The whole library.

#include "weft/autograd/grad.h"
#include "weft/core/cpu.h"
#include "weft/core/error.h"
#include "weft/core/grad_mode.h"
#include "weft/core/random.h"
#include "weft/core/tensor.h"
#include "weft/core/threads.h"
#include "weft/ops/convolution.h"
#include "weft/ops/creation.h"
#include "weft/ops/elementwise.h"
#include "weft/ops/indexing.h"
#include "weft/ops/loss.h"
#include "weft/ops/matmul.h"
#include "weft/ops/pooling.h"
#include "weft/ops/random.h"
#include "weft/ops/reduction.h"
#include "weft/ops/softmax.h"

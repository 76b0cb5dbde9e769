#include "backends/cpu/kernels.h"
#include "backends/cpu/loop.h"

namespace weft::cpu {

void run(const kernel::UserLoop& op, Views in, Views out) {
  std::array<const View*, most_operands> operands{&out[0]};
  for (int i = 0; i < in.size(); ++i) operands[i + 1] = &in[i];
  run_loop({.operands = std::span(operands).first(in.size() + 1),
            .results = 1,
            .updates = false,
            .compute = std::nullopt,
            .leaf = op.loop,
            .attributes = op.function});
}

}  // namespace weft::cpu

#include "weft/dist/collectives.h"

#include <array>

#include "core/dtype.h"
#include "core/fail.h"
#include "dist/group.h"
#include "weft/core/grad_mode.h"
#include "weft/ops/creation.h"

namespace weft::dist {
namespace {

constexpr std::array op_names{"sum", "avg", "product", "min", "max"};

Group& group_for(std::string_view op, const Tensor& tensor) {
  Group& group = Group::current(op);
  if (!tensor.defined()) fail<Error>("{}: got an undefined tensor", op);
  group.check_device(op, tensor.device());
  return group;
}

bool has_values(const Tensor& tensor) { return tensor.numel() > 0 && !tensor.device().is_meta(); }

void require_writable(std::string_view op, const Tensor& tensor) {
  if (inside(tensor).read_only) {
    fail<Error>("{}: cannot write to a tensor that is read-only; pass a clone()", op);
  }
  if (inside(tensor).overlaps_itself()) {
    fail<ShapeError>(
        "{}: cannot write to shape {} with strides {}, whose elements share memory; pass a clone()",
        op, tensor.shape(), tensor.strides());
  }
}

/// The elements in row-major order, which is the same order whatever each rank's strides are.
Tensor in_a_row(const Tensor& tensor) { return tensor.detach().contiguous().view({-1}); }

/// Lets `fill` overwrite the elements of `tensor` as one row.
void overwrite(const Tensor& tensor, FunctionRef<void(const Tensor&)> fill) {
  const NoGrad unrecorded;
  Tensor row = in_a_row(tensor);
  // This counts as a write, for autograd and for uploads from pinned memory.
  visit_dtype(row.dtype(), [&]<class T>() { static_cast<void>(row.data<T>()); });
  fill(row);
  if (!tensor.is_contiguous()) tensor.copy_(row.view(tensor.shape()));
}

}  // namespace

Tensor all_reduce(const Tensor& tensor, ReduceOp op) {
  Group& group = group_for("all_reduce", tensor);
  require_writable("all_reduce", tensor);
  if (op == ReduceOp::avg && !is_floating_point(tensor.dtype())) {
    fail<DTypeError>("all_reduce: cannot average {}; convert it with to(float32)", tensor.dtype());
  }
  group.agreement().require(
      "all_reduce", text("calls all_reduce ({}) with {}", op_names.at(static_cast<size_t>(op)),
                         describe(tensor)));
  if (group.size() == 1 || !has_values(tensor)) return tensor;

  group.exchange([&] {
    Transport& transport = group.transport(tensor.device(), Lane::calls);
    overwrite(tensor, [&](const Tensor& row) {
      transport.start_all_reduce(row, op);
      transport.finish();
    });
  });
  return tensor;
}

Tensor broadcast(const Tensor& tensor, int src) {
  Group& group = group_for("broadcast", tensor);
  if (src < 0 || src >= group.size()) {
    fail<IndexError>("broadcast: src is {}, but the ranks are 0 to {}", src, group.size() - 1);
  }
  if (group.rank() != src) require_writable("broadcast", tensor);
  group.agreement().require("broadcast",
                            text("calls broadcast from rank {} with {}", src, describe(tensor)));
  if (group.size() == 1 || !has_values(tensor)) return tensor;

  group.exchange([&] {
    Transport& transport = group.transport(tensor.device(), Lane::calls);
    if (group.rank() == src) {
      transport.broadcast(in_a_row(tensor), src);
    } else {
      overwrite(tensor, [&](const Tensor& row) { transport.broadcast(row, src); });
    }
  });
  return tensor;
}

std::vector<Tensor> all_gather(const Tensor& tensor) {
  Group& group = group_for("all_gather", tensor);
  const Tensor all =
      empty({group.size(), tensor.numel()}, {.dtype = tensor.dtype(), .device = tensor.device()});
  group.agreement().require("all_gather", "calls all_gather with " + describe(tensor));
  if (has_values(tensor)) {
    group.exchange([&] {
      if (group.size() == 1) {
        all.copy_(in_a_row(tensor));
      } else {
        group.transport(tensor.device(), Lane::calls).all_gather(in_a_row(tensor), all.view({-1}));
      }
    });
  }

  std::vector<Tensor> copies;
  copies.reserve(group.size());
  for (int rank = 0; rank < group.size(); ++rank) {
    copies.push_back(all[rank].view(tensor.shape()).detach());
  }
  return copies;
}

void barrier() { Group::current("barrier").agreement().require("barrier", "calls barrier"); }

}  // namespace weft::dist

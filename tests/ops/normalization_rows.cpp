#include "harness/row.h"

namespace weft::test {
namespace {

/// The result, and the running statistics that start as 0.5 and 2, after one training call.
Outputs with_statistics(const Tensor& x, const auto& norm) {
  const TensorOptions like{.dtype = x.dtype(), .device = x.device()};
  const Tensor mean = full({x.size(1)}, 0.5, like);
  const Tensor variance = full({x.size(1)}, 2.0, like);
  return {norm(mean, variance), mean, variance};
}

std::string in_torch(const std::string& call) {
  return "m = a.new_full([a.size(1)], 0.5); v = a.new_full([a.size(1)], 2.0); " + call + ", m, v";
}

void row_norms(Family& rows) {
  ROW(layer_norm, "F.layer_norm(a, a.shape[-1:], b, c)", layer_norm(a, a->size(-1), b, c))
      .slack(8)
      .on(floats, "[3,37] [37] [37]")
      .on({int64}, "[3,4] [4] [4]")
      .on("[5] [5] [5]; [0,4] [4] [4]; [2,3,19] [19] [19]; [301,70] [70] [70]")
      .on("[2,5003] [5003] [5003]; [4,9]:with=nan [9] [9]; [3,37]:bf16 [37] [37]");
  ROW(layer_norm, "F.layer_norm(a, (3, 5), eps=0.1)", layer_norm(a, {3, 5}, {}, {}, {.eps = 0.1}))
      .slack(8)
      .on("[2,3,5]; [3,5]");
  ROW(layer_norm, "F.layer_norm(a, (7,), None, b)", layer_norm(a, {7}, {}, b))
      .slack(8)
      .on("[4,7] [7]");

  ROW(rms_norm, "F.rms_norm(a, a.shape[-1:], b)", rms_norm(a, a->size(-1), b))
      .slack(8)
      .on(floats, "[3,37] [37]")
      .on("[0,4] [4]; [301,70] [70]");
  ROW(rms_norm, "F.rms_norm(a, (3, 5), eps=0.1)", rms_norm(a, {3, 5}, {}, {.eps = 0.1}))
      .slack(8)
      .on("[2,3,5]");

  ROW(group_norm, "F.group_norm(a, 2, b, c)", group_norm(a, 2, b, c))
      .slack(8)
      .on(floats, "[2,6,3,5] [6] [6]")
      .on("[3,10] [10] [10]; [2,4,7] [4] [4]; [5,8,33,31] [8] [8]");
  ROW(group_norm, "F.group_norm(a, 3, b, eps=0.1)", group_norm(a, 3, b, {}, {.eps = 0.1}))
      .slack(8)
      .on("[2,3,7] [3]");

  ROW(instance_norm, "F.instance_norm(a, None, None, b, c)", instance_norm(a, {}, {}, b, c))
      .slack(8)
      .on(wide_floats, "[2,3,4,5] [3] [3]; [2,3,19] [3] [3]");
  ROW(instance_norm, in_torch("F.instance_norm(a.detach(), m, v, momentum=0.3)"),
      with_statistics(a.held,
                      [&](const Tensor& m, const Tensor& v) {
                        return instance_norm(a->detach(), m, v, {}, {}, {.momentum = 0.3});
                      }))
      .slack(8)
      .on("[2,3,4,5]");
  ROW(instance_norm, "s = b.to(a.dtype); F.instance_norm(a, s / 4, s, use_input_stats=False)",
      instance_norm(a, b->to(a->dtype()) / 4, b->to(a->dtype()), {}, {},
                    {.use_input_stats = false}))
      .on("[2,3,5] [3]:i64:1..5");
}

void batch_norms(Family& rows) {
  ROW(batch_norm, "F.batch_norm(a, None, None, b, c, True)",
      batch_norm(a, {}, {}, b, c, {.training = true}))
      .slack(16)
      .on(floats, "[3,5,4,3] [5] [5]")
      .on("[9,19] [19] [19]; [4,3,37] [3] [3]; [2,3,2,3,2] [3] [3]; [6,4]:with=nan [4] [4]")
      .on("[5,19,23,21] [19] [19]; [9,1100] [1100] [1100]; [3,5,4,3]:bf16 [5] [5]");
  ROW(batch_norm, in_torch("F.batch_norm(a.detach(), m, v, None, None, True, 0.3, 0.1)"),
      with_statistics(a.held,
                      [&](const Tensor& m, const Tensor& v) {
                        return batch_norm(a->detach(), m, v, {}, {},
                                          {.training = true, .momentum = 0.3, .eps = 0.1});
                      }))
      .slack(8)
      .on(wide_floats, "[3,5,4,3]")
      .on("[0,3]; [1300,7]:1..3");
  ROW(batch_norm, "s = d.to(a.dtype); F.batch_norm(a, s / 4, s, b, c)",
      batch_norm(a, d->to(a->dtype()) / 4, d->to(a->dtype()), b, c))
      .slack(8)
      .on(floats, "[3,5,4,3] [5] [5] [5]:i64:1..5")
      .on("[1,19] [19] [19] [19]:i64:1..5; [5,19,23,21] [19] [19] [19]:i64:1..5");
}

WEFT_ROWS(normalization) {
  row_norms(rows);
  batch_norms(rows);
}

}  // namespace
}  // namespace weft::test

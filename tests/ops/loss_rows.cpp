#include "harness/row.h"

namespace weft::test {
namespace {

void labelled(Row& row) {
  row.slack(4).on("[7,4] [7]:i64:0..4; [4] []:i64:2..4; [2,3,4,5] [2,4,5]:i64:0..3; [0,4] [0]:i64");
}

void weighted(Row& row) {
  row.slack(4).on("[7,4] [7]:i64:0..4 [4]:i64:1..5; [2,3,4] [2,4]:i64:0..3 [3]:i64:1..5");
}

void paired(Row& row) { row.slack(4).on(wide_floats, "[4,5] [4,5]").on("[] []; [0,3] [0,3]"); }

WEFT_ROWS(loss) {
  Row& loss = ROW(cross_entropy, "F.cross_entropy(a, b)", cross_entropy(a, b)).slack(4);
  loss.on(every_dtype, "[7,10] [7]:i64:0..10").on("[7,10] [7]:u8:0..10; [10] []:i64:0..10");
  loss.on(
      "[1,1] [1]:i64:0..1; [3,37] [3]:i64:0..37; [0,10] [0]:i64; [9,10]:-300..300 [9]:i64:0..10");
  loss.on("[100,10] [100]:i64:0..10; [3001,10] [3001]:i64:0..10; [5,20011] [5]:i64:0..20011");
  loss.on("[37,4] [37]:i64:0..4:with=-100; [3,4] [3]:i64:-100..-99");
  loss.on("[9,10]:with=-inf [9]:i64:0..10; [9,3]:with=nan [9]:i64:0..3");
  loss.on("[2,3,4,5] [2,4,5]:i64:0..3:with=-100; [2,3,4] [2,4]:i64:0..3; [0,3,4] [0,4]:i64");

  labelled(ROW(cross_entropy, "F.cross_entropy(a, b, ignore_index=1)",
               cross_entropy(a, b, {.ignore_index = 1})));
  labelled(ROW(cross_entropy, "F.cross_entropy(a, b, reduction='none')",
               cross_entropy(a, b, {.reduction = Reduction::none}))
               .on(floats, "[7,10] [7]:i64:0..10:with=-100")
               .on("[9,10]:with=-inf [9]:i64:0..10; [3001,10] [3001]:i64:0..10"));
  labelled(ROW(cross_entropy, "F.cross_entropy(a, b, reduction='sum', label_smoothing=0.1)",
               cross_entropy(a, b, {.reduction = Reduction::sum, .label_smoothing = 0.1})));
  weighted(ROW(cross_entropy, "F.cross_entropy(a, b, c.to(a.dtype))",
               cross_entropy(a, b, {.weight = c->to(a->dtype())})));
  weighted(ROW(
      cross_entropy, "F.cross_entropy(a, b, c.to(a.dtype), ignore_index=1, label_smoothing=0.3)",
      cross_entropy(a, b,
                    {.weight = c->to(a->dtype()), .ignore_index = 1, .label_smoothing = 0.3})));

  ROW(cross_entropy, "F.cross_entropy(a, b)", cross_entropy(a, b))
      .slack(4)
      .on(wide_floats, "[7,4] [7,4]:0..1; [4] [4]:0..1; [2,3,4] [2,3,4]:0..1")
      .on("[7,4] [7,4]:i64:0..2");
  ROW(cross_entropy, "F.cross_entropy(a, b, c.to(a.dtype), reduction='none', label_smoothing=0.2)",
      cross_entropy(
          a, b,
          {.weight = c->to(a->dtype()), .reduction = Reduction::none, .label_smoothing = 0.2}))
      .slack(4)
      .on("[7,4] [7,4]:0..1 [4]:i64:1..5; [2,3,4] [2,3,4]:0..1 [3]:i64:1..5");

  labelled(ROW(nll_loss, "F.nll_loss(a, b)", nll_loss(a, b))
               .on(wide_floats, "[7,4] [7]:i64:0..4:with=-100")
               .on("[3,4] [3]:i64:-100..-99"));
  weighted(ROW(
      nll_loss, "F.nll_loss(a, b, c.to(a.dtype), ignore_index=1, reduction='none')",
      nll_loss(a, b,
               {.weight = c->to(a->dtype()), .ignore_index = 1, .reduction = Reduction::none})));

  paired(ROW(mse_loss, "F.mse_loss(a, b)", mse_loss(a, b))
             .on(floats, "[4,5] [4,5]")
             .on("[4,5] [5]; [300,201] [300,201]"));
  paired(ROW(mse_loss, "F.mse_loss(a, b, reduction='none')",
             mse_loss(a, b, {.reduction = Reduction::none})));
  paired(
      ROW(l1_loss, "F.l1_loss(a, b, reduction='sum')", l1_loss(a, b, {.reduction = Reduction::sum}))
          .on("[4,5]:whole [4,5]:whole"));
  paired(ROW(huber_loss, "F.huber_loss(a, b)", huber_loss(a, b)));
  paired(ROW(huber_loss, "F.huber_loss(a, b, 'none', 2)",
             huber_loss(a, b, {.reduction = Reduction::none, .delta = 2}))
             .on("[6,7]:whole [6,7]:whole; [6,7]:with=inf,-inf [6,7]"));
  paired(
      ROW(smooth_l1_loss, "F.smooth_l1_loss(a, b, beta=0.5)", smooth_l1_loss(a, b, {.beta = 0.5})));
  paired(ROW(smooth_l1_loss, "F.smooth_l1_loss(a, b, reduction='none', beta=0)",
             smooth_l1_loss(a, b, {.reduction = Reduction::none, .beta = 0})));

  ROW(binary_cross_entropy, "F.binary_cross_entropy(a, b)", binary_cross_entropy(a, b))
      .slack(4)
      .on(wide_floats, "[4,5]:0.1..0.9 [4,5]:0.1..0.9; []:0.1..0.9 []:0.1..0.9; [0] [0]");
  ROW(binary_cross_entropy,
      "F.binary_cross_entropy(a, b.to(a.dtype), c.to(a.dtype), reduction='none')",
      binary_cross_entropy(a, b->to(a->dtype()),
                           {.weight = c->to(a->dtype()), .reduction = Reduction::none}))
      .slack(4)
      .on("[8,9]:0..1:with=0,1 [8,9]:bool [9]:i64:1..5");
  paired(ROW(binary_cross_entropy_with_logits, "F.binary_cross_entropy_with_logits(a, b)",
             binary_cross_entropy_with_logits(a, b))
             .on("[4,5]:-300..300 [4,5]:0..1"));
  ROW(binary_cross_entropy_with_logits,
      "F.binary_cross_entropy_with_logits(a, b, c.to(a.dtype), reduction='none', "
      "pos_weight=d.to(a.dtype))",
      binary_cross_entropy_with_logits(a, b,
                                       {.weight = c->to(a->dtype()),
                                        .reduction = Reduction::none,
                                        .pos_weight = d->to(a->dtype())}))
      .slack(4)
      .on("[4,5] [4,5]:0..1 [4,1]:i64:1..5 [5]:i64:1..5");

  ROW(kl_div, "F.kl_div(a, b, reduction='batchmean')",
      kl_div(a, b, {.reduction = Reduction::batchmean}))
      .slack(4)
      .on(wide_floats, "[4,5] [4,5]:0.1..1; [] []:0.1..1");
  ROW(kl_div, "F.kl_div(a, b.to(a.dtype), reduction='none')",
      kl_div(a, b->to(a->dtype()), {.reduction = Reduction::none}))
      .on("[4,5]:-2..-1 [4,5]:i64:1..3");
  paired(ROW(kl_div, "F.kl_div(a, b, log_target=True)", kl_div(a, b, {.log_target = true})));
}

}  // namespace
}  // namespace weft::test

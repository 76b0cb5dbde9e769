#include <cmath>

#include "harness/row.h"

namespace weft::test {
namespace {

constexpr DTypes multipliable = {int32, int64, float16, bfloat16, float32, float64};

#define EINSUM_1(equation) ROW(einsum, "torch.einsum('" equation "', a)", einsum(equation, a))
#define EINSUM_2(equation) \
  ROW(einsum, "torch.einsum('" equation "', a, b)", einsum(equation, a, b)).slack(4)

WEFT_ROWS(product) {
  ROW(dot, "a.dot(b)", dot(a, b))
      .slack(4)
      .on(multipliable, "[37] [37]")
      .on("[0] [0]; [20011]:0..1 [20011]:0..1");
  ROW(outer, "a.outer(b)", outer(a, b)).on(multipliable, "[3] [5]").on("[0] [2]; [3]:i32 [2]");
  ROW(cross, "torch.cross(a, b, dim=-1)", cross(a, b, -1))
      .slack(4)
      .on(multipliable, "[4,3] [4,3]")
      .on("[3] [3]; [2,1,3] [1,5,3]; [0,3] [0,3]");
  ROW(cross, "torch.cross(a, b, dim=1)", cross(a, b)).slack(4).on("[2,3,3] [2,3,3]");

  Row& euclidean =
      ROW(cdist, "torch.cdist(a, b, compute_mode='donot_use_mm_for_euclid_dist')", cdist(a, b))
          .slack(8);
  euclidean.on(wide_floats, "[5,3] [4,3]; [2,1,5,3] [3,19,3]; [70,130] [41,130]; [30,4] [2,4]");
  euclidean.on("[0,3] [4,3]; [2,0] [3,0]; [9,1]:whole [7,1]:whole");
  ROW(cdist, "torch.cdist(a, b, 1), torch.cdist(a, b, 3), torch.cdist(a, b, 0.5)",
      {cdist(a, b, {.p = 1}), cdist(a, b, {.p = 3}), cdist(a, b, {.p = 0.5})})
      .slack(8)
      .on(wide_floats, "[5,3]:1..2 [19,3]:-2..0; [60,70]:1..2 [50,70]:-2..0");
  ROW(cdist, "torch.cdist(a, b, torch.inf)", cdist(a, b, {.p = INFINITY}))
      .on(wide_floats, "[5,3] [19,3]");
  ROW(cdist, "torch.cdist(a, b, 0)", cdist(a, b, {.p = 0})).on("[5,3]:whole [19,3]:whole");
  ROW(cdist, "torch.cdist(a.float(), b.float()).to(a.dtype if a.is_floating_point() else f32)",
      cdist(a, b))
      .on({int32, int64, float16, bfloat16}, "[5,3] [4,3]");

  ROW(tensordot, "torch.tensordot(a, b)", tensordot(a, b))
      .slack(4)
      .on(multipliable, "[2,3,4] [3,4,5]")
      .on("[3,4] [3,4]; [2,0,4] [0,4,5]");
  ROW(tensordot, "torch.tensordot(a, b, 0)", tensordot(a, b, 0)).on("[2,3] [4]; [] []");
  ROW(tensordot, "torch.tensordot(a, b, ([2, 0], [0, -1]))", tensordot(a, b, {2, 0}, {0, -1}))
      .slack(4)
      .on("[2,3,4] [4,5,2]; [2,3,1] [4,5,2]");

  EINSUM_1("ii").on("[4,4]");
  EINSUM_1("iji->ji").on("[3,2,3]");
  EINSUM_1("...ba").on("[2,3]; [4,2,3]");
  EINSUM_1("i...->").on({int32, float32}, "[2,3,4]; [0]");
  EINSUM_2("bij,bjk->bik")
      .on(multipliable, "[2,3,4] [2,4,5]")
      .on("[1,3,4] [2,4,5]; [2,3,1] [2,4,5]; [2,3,0] [2,0,5]");
  EINSUM_2("bhqd,bkhd->bqhk").on("[2,3,4,5] [2,6,3,5]; [4,3,40,16] [4,50,3,16]");
  EINSUM_2("...i,...i->...").on(floats, "[2,1,5] [3,5]").on("[5] [5]");
  EINSUM_2("i, j").on("[3] [4]");
  EINSUM_2("ijj,kl->ik").on("[2,3,3] [4,5]");
  ROW(einsum, "torch.einsum('ij,jk,kl,l->i', a, b, c, d)", einsum("ij,jk,kl,l->i", a, b, c, d))
      .slack(8)
      .on("[2,3] [3,4] [4,5] [5]");
  ROW(einsum, "torch.einsum('bn,anm,bm->ba', a, b, c)", einsum("bn,anm,bm->ba", a, b, c))
      .slack(8)
      .on("[2,5] [3,5,4] [2,4]");
}

}  // namespace
}  // namespace weft::test

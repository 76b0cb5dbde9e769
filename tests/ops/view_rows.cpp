#include "harness/row.h"

namespace weft::test {
namespace {

WEFT_ROWS(view) {
  ROW(view, "a.view(4, -1)", a->contiguous().view({4, -1})).on("[2,3,4]; [4]");
  ROW(view, "a.view(2, 1, 3, 5)", a->view({2, 1, 3, 5})).on("[6,5]");
  ROW(reshape, "a.reshape(-1, 6)", a->reshape({-1, 6})).on({int16, float32}, "[2,3,4]; [6]; [0,3]");
  ROW(reshape, "a.reshape(()), a.reshape(1, 1)", {a->reshape({}), a->reshape({1, 1})})
      .on("[]; [1]");
  ROW(flatten, "a.flatten()", a->flatten()).on("[]; [0,3]; [2,3,4]");
  ROW(flatten, "a.flatten(1), a.flatten(0, -2)", {a->flatten(1), a->flatten(0, -2)})
      .on("[2,3,4,5]; [0,3,2]; [100,16,4,4]");
  ROW(transpose, "a.transpose(0, -1)", a->transpose(0, -1)).on("[]; [3]; [0,3]; [2,3,4]");
  ROW(permute, "a.permute(2, 0, -2)", a->permute({2, 0, -2})).on("[2,3,4]; [3,3,3]; [2,0,1]");
  ROW(squeeze, "a.squeeze()", a->squeeze()).on("[]; [1,1]; [1,3,1,2]; [1,0]");
  ROW(squeeze, "a.squeeze((0, -1))", a->squeeze({0, -1})).on("[1,3,1]; [2,1,1]; [2,3]");
  ROW(unsqueeze, "a.unsqueeze(0), a.unsqueeze(-1)", {a->unsqueeze(0), a->unsqueeze(-1)})
      .on("[]; [0]; [2,3]");
  ROW(expand, "a.expand(2, 3, -1)", a->expand({2, 3, -1})).on("[4]; [1,4]; [2,1,4]; [3,0]");
  ROW(expand, "a.expand(0, 2), a.expand(3, 2)", {a->expand({0, 2}), a->expand({3, 2})})
      .on("[]; [1,2]");
  ROW(narrow, "a.narrow(1, 1, 2), a.narrow(-1, -2, 2)", {a->narrow(1, 1, 2), a->narrow(-1, -2, 2)})
      .on("[2,4,3]; [0,3]");
  ROW(narrow, "a.narrow(0, 3, 0)", a->narrow(0, 3, 0)).on("[3,2]");
  ROW(operator[], "a[1], a[-1]", {a[1], a[-1]}).on("[2]; [3,4]; [3,0]");
  ROW(operator[], "a[1:], a[:-1], a[-99:99:3]",
      {a[Slice(1)], a[Slice({}, -1)], a[Slice(-99, 99, 3)]})
      .on("[1]; [7,2]");
  ROW(operator[], "a[3:1], a[:, 2, 1::2]", {a[Slice(3, 1)], a[{Slice(), 2, Slice(1, {}, 2)}]})
      .on("[4,3,6]");
  ROW(operator[], "a[...], a[None], a[..., None]",
      {a[ellipsis], a[newaxis], a[{ellipsis, newaxis}]})
      .on("[]; [2,3]");
  ROW(operator[], "a[1, ..., None, -1]", a[{1, ellipsis, newaxis, -1}]).on("[2,3]; [2,3,4,5]");
  ROW(diagonal, "a.diagonal(), a.diagonal(1), a.diagonal(-2), a.diagonal(9)",
      {diagonal(a), diagonal(a, 1), diagonal(a, -2), diagonal(a, 9)})
      .on("[3,5]; [5,3]; [0,3]; [1,1]; [4,4,2]");
  ROW(diagonal, "a.diagonal(1, -1, 0)", diagonal(a, 1, -1, 0)).on("[4,2,3]");

  // The harness has a `split` of its own, for text.
  ROW(split, "a.split(3)", weft::split(a, 3)).on("[7,2]; [6]; [2]; [0,3]");
  ROW(split, "a.split([2, 0, 3], -1)", weft::split(a, {2, 0, 3}, -1)).on("[5]; [2,3,4,5]");
  ROW(split, "a.split(2, 1)[1]", weft::split(a, 2, 1)[1]).on("[2,5]");
  ROW(chunk, "a.chunk(4, -1)", chunk(a, 4, -1)).on("[2,8]; [6]; [9]; [2]; [3,0]");
  ROW(unbind, "a.unbind()", unbind(a)).on({int8, float32}, "[3]; [3,4]; [2,0]");
  ROW(unbind, "a.unbind(1)[2]", unbind(a, 1)[2]).on("[2,4,3]");
}

}  // namespace
}  // namespace weft::test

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
}

}  // namespace
}  // namespace weft::test

#include <string>

#include "harness/row.h"

namespace weft::test {
namespace {

// PyTorch has no rotary embedding, so these multiply each pair as a complex number.

std::string angles(const std::string& positions, const std::string& base) {
  return "E = a.size(-1); t = " + positions + ".double()[..., None] * " + base +
         " ** (-torch.arange(0, E, 2, dtype=f64) / E); r = torch.complex(t.cos(), t.sin()); ";
}

const std::string halves =
    "z = torch.complex(*a.double().chunk(2, -1)) * r; torch.cat([z.real, z.imag], -1).to(a.dtype)";
const std::string neighbours =
    "z = torch.complex(a.double()[..., ::2], a.double()[..., 1::2]) * r; "
    "torch.stack([z.real, z.imag], -1).flatten(-2).to(a.dtype)";

WEFT_ROWS(embedding) {
  ROW(embedding, "F.embedding(a, b)", embedding(a, b))
      .slack(4)
      .on(every_dtype, "[2,3]:i64:0..9 [9,4]")
      .on("[]:i64:0..5 [5,4]; [7]:i32:0..5 [5,1]; [0,2]:i64 [5,4]; [30,40]:i64:0..50 [50,70]");
  // Finite differences would see the row that gets no gradient, and they skip half types.
  ROW(embedding, "F.embedding(a, b, -2)", embedding(a, b, {.padding_idx = -2}))
      .on({float16}, "[2,5]:i64:0..4 [4,3]");

  ROW(rotary_embedding, angles("torch.arange(a.size(-2))", "1e4") + halves, rotary_embedding(a))
      .on(floats, "[2,3,5,8]")
      .on("[1,2]; [0,4]; [4,9,40,64]");
  ROW(rotary_embedding, angles("(torch.arange(a.size(-2)) + 100000)", "500.0") + neighbours,
      rotary_embedding(a, {.base = 500, .interleaved = true, .offset = 100000}))
      .on("[2,3,5,8]; [1,2]; [0,4]");
  ROW(rotary_embedding, angles("(b + 3).unsqueeze(-2)", "1e4") + halves,
      rotary_embedding(a, {.offset = 3, .positions = b}))
      .on("[2,2,5,8] [2,5]:i64:0..99; [2,2,5,8] [1,5]:i64:0..99; [2,2,5,8] [5]:i32:0..99");
  ROW(rotary_embedding, "r = torch.complex(b, c); " + halves, rotary_embedding(a, b, c))
      .on("[2,3,5,8] [5,4] [5,4]; [2,3,5,8] [2,1,5,4] [2,1,5,4]");
  ROW(rotary_embedding, "r = torch.complex(b, c); " + neighbours,
      rotary_embedding(a, b, c, {.interleaved = true}))
      .on("[2,3,5,8] [5,4] [5,4]");
}

}  // namespace
}  // namespace weft::test

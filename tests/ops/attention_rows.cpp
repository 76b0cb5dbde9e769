#include "harness/row.h"

namespace weft::test {
namespace {

#define ATTENTION_ROW(keywords, ...)                                                       \
  ROW(scaled_dot_product_attention, "F.scaled_dot_product_attention(a, b, c" keywords ")", \
      scaled_dot_product_attention(a, b, c, __VA_ARGS__))                                  \
      .slack(8)

WEFT_ROWS(attention) {
  ATTENTION_ROW("", {})
      .on(floats, "[2,2,7,5] [2,2,9,5] [2,2,9,3]")
      .on({int64}, "[2,3] [2,3] [2,3]")
      .on("[5,4] [6,4] [6,1]; [3,5,4] [6,4] [1,6,2]; [2,1,2,3,4] [3,2,5,4] [3,2,5,4]")
      .on("[1,2,0,4] [1,2,3,4] [1,2,3,4]; [1,2,3,4] [1,2,0,4] [1,2,0,4]")
      // One query, as in decoding; then many keys, and many strips of queries.
      .on("[2,3,1,16] [2,3,11,16] [2,3,11,16]; [1,1,2,7] [1,1,700,7] [1,1,700,7]")
      .on("[1,1,30,8] [1,1,1100,8] [1,1,1100,16]; [1,1,401,9] [1,1,50,9] [1,1,50,5]");
  ATTENTION_ROW(", is_causal=True", {.is_causal = true})
      .on(floats, "[1,2,7,4] [1,2,7,4] [1,2,7,4]")
      .on("[1,2,3,4] [1,2,8,4] [1,2,8,4]; [1,2,8,4] [1,2,3,4] [1,2,3,4]")
      .on("[2,3,101,16] [2,3,101,16] [2,3,101,16]; [1,1,300,8] [1,1,300,8] [1,1,300,8]");
  ATTENTION_ROW(", scale=0.7, enable_gqa=True", {.scale = 0.7, .enable_gqa = true})
      .on("[2,6,5,4] [2,2,7,4] [2,2,7,3]; [6,1,8] [2,9,8] [2,9,8]; [6,3,4] [2,5,4] [3,5,4]")
      .on("[1,8,60,8] [1,2,70,8] [1,2,70,8]");
  ATTENTION_ROW(", d", {.attn_mask = d})
      .on(floats, "[2,2,7,5] [2,2,3,5] [2,2,3,5] [7,3]:bool")
      .on("[2,3,4,5] [2,3,6,5] [2,3,6,5] [2,1,1,6]:bool; [2,4,5] [2,6,5] [2,6,5] [4,6]")
      .on("[1,2,50,8] [1,2,1100,8] [1,2,1100,8] [50,1100]:bool");
  // A mask that needs no gradient leaves the backward pass to the fused kernel.
  ATTENTION_ROW(", (d / 4).log().to(a.dtype)", {.attn_mask = log(d.held / 4).to(a->dtype())})
      .on({bfloat16, float32}, "[2,2,9,5] [2,2,3,5] [2,2,3,5] [2,9,3]:i64:0..2");
  ROW(scaled_dot_product_attention,
      "F.scaled_dot_product_attention(a, b, c, d.expand(-1, -1, a.size(2), -1).tril())",
      scaled_dot_product_attention(a, b, c, {.attn_mask = d, .is_causal = true}))
      .slack(8)
      .on(floats, "[2,2,7,4] [2,2,9,4] [2,2,9,4] [2,1,1,9]:bool")
      .on("[2,2,101,8] [2,2,70,8] [2,2,70,8] [2,1,1,70]:bool");
  ATTENTION_ROW(", dropout_p=1.0", {.dropout_p = 1}).on("[2,3,4] [2,5,4] [2,5,4]");
}

}  // namespace
}  // namespace weft::test

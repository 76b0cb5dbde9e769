#include "harness/row.h"

namespace weft::test {
namespace {

WEFT_ROWS(loss) {
  Row& loss = ROW(cross_entropy, "F.cross_entropy(a, b)", cross_entropy(a, b)).slack(4);
  loss.on(every_dtype, "[7,10] [7]:i64:0..10").on("[7,10] [7]:u8:0..10; [10] []:i64:0..10");
  loss.on(
      "[1,1] [1]:i64:0..1; [3,37] [3]:i64:0..37; [0,10] [0]:i64; [9,10]:-300..300 [9]:i64:0..10");
  loss.on("[100,10] [100]:i64:0..10; [3001,10] [3001]:i64:0..10; [5,20011] [5]:i64:0..20011");
  loss.on("[37,4] [37]:i64:0..4:with=-100; [3,4] [3]:i64:-100..-99");
  loss.on("[9,10]:with=-inf [9]:i64:0..10; [9,3]:with=nan [9]:i64:0..3");
}

}  // namespace
}  // namespace weft::test

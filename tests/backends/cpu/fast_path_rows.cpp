// Samples that are large enough, or of the right shape, to reach a kernel's special method.

#include "harness/row.h"

namespace weft::test {
namespace {

Tensor through_frozen_layers(const Tensor& x, const Tensor& weight) {
  nn::Sequential net{nn::Conv2d(weight.size(1), weight.size(0), weight.size(2), {.bias = false}),
                     nn::ReLU(), nn::MaxPool2d(8)};
  net.load_state_dict({{"0.weight", weight}});
  net.freeze();
  return net(x.detach());
}

WEFT_ROWS(fast_paths) {
  // Winograd: few tiles in short chunks and in long ones, and many, whose weights' gradient has
  // several parts.
  ROW(conv2d, "F.conv2d(a, b, c, padding=1)", conv2d(a, b, c, {.padding = 1}))
      .slack(16)
      .on({bfloat16, float32}, "[1,33,8,12] [40,33,3,3] [40]")
      .on("[1,67,18,19] [19,67,3,3] [19]; [9,16,20,23] [19,16,3,3] [19]");
  // Many tiles, in two passes along the inputs or in several groups of outputs.
  ROW(conv2d, "F.conv2d(a, b, padding=1)", conv2d(a, b, {}, {.padding = 1}))
      .is(Row::heavy)
      .slack(32)
      .on("[1,131,52,80] [16,131,3,3]; [1,16,52,80] [70,16,3,3]");
  // A batch that frozen layers take in pieces, of the largest size and a short last one.
  ROW(Sequential, "F.max_pool2d(F.conv2d(a, b).relu(), 8).detach()", through_frozen_layers(a, b))
      .is(Row::heavy)
      .on("[131,1,64,64] [16,1,1,1]");
  // An input gradient whose cuts follow the thread count.
  ROW(conv2d, "F.conv2d(a, b, None, 2, 1)", conv2d(a, b, {}, {.stride = 2, .padding = 1}))
      .slack(8)
      .on("[1,32,21,19] [40,32,3,3]; [4,16,9,9] [70,16,3,3]");
  // Filters that are packed in several pieces.
  ROW(conv2d, "F.conv2d(a, b, None, 2)", conv2d(a, b, {}, {.stride = 2}))
      .slack(16)
      .on("[1,131,5,5] [19,131,3,3]");
  // Gradients for few filters, as those of the mirror image.
  ROW(conv2d, "F.conv2d(a, b, c, 1, (1, 2), (1, 2))",
      conv2d(a, b, c, {.padding = {1, 2}, .dilation = {1, 2}}))
      .slack(8)
      .on(floats, "[1,9,4,5] [2,9,3,3] [2]")
      .on("[3,35,19,21] [3,35,2,4] [3]");
  // A long signal, stood on end.
  ROW(conv1d, "F.conv1d(a, b, c, 1, 3)", conv1d(a, b, c, {.padding = 3}))
      .slack(8)
      .on("[1,3,2500] [4,3,5] [4]; [2,16,1100] [19,16,3] [19]; [1,9,1100] [2,9,5] [2]");
  // Depthwise.
  ROW(conv2d, "F.conv2d(a, b, c, (1, 2), 1, 1, 19)",
      conv2d(a, b, c, {.stride = {1, 2}, .padding = 1, .groups = 19}))
      .slack(8)
      .on(floats, "[1,19,4,5] [19,1,3,2] [19]")
      .on("[3,19,30,37] [19,1,3,3] [19]");
  // Depthwise kernels whose rows share their loads, in runs that end in part of a group.
  ROW(conv2d, "F.conv2d(a, b, c, 1, 2, 1, 67)", conv2d(a, b, c, {.padding = 2, .groups = 67}))
      .slack(8)
      .on("[1,67,4,15] [67,1,3,3] [67]; [1,67,5,17] [67,1,5,5] [67]; [1,67,3,21] [67,1,2,7] [67]");
  // Depthwise on colours, with neighbouring pixels taken as one.
  ROW(conv2d, "F.conv2d(a, b, c, (2, 1), 2, (1, 2), 3)",
      conv2d(a, b, c, {.stride = {2, 1}, .padding = 2, .dilation = {1, 2}, .groups = 3}))
      .slack(16)
      .on(floats, "[1,3,4,5] [3,1,3,2] [3]")
      .on("[2,3,7,75] [3,1,5,5] [3]");
  // Depthwise, with rows that are cut into segments.
  ROW(conv1d, "F.conv1d(a, b, c, 3, 7, 2, 9)",
      conv1d(a, b, c, {.stride = 3, .padding = 7, .dilation = 2, .groups = 9}))
      .slack(8)
      .on("[2,9,3301] [9,1,5] [9]");
  // bfloat16 in pairs or on the matrix unit, where the processor has one of those.
  ROW(matmul, "a @ b", matmul(a, b)).on({bfloat16}, "[2,33,34] [34,37]; [2,5,32] [2,32,33]");
  // A batch of small products.
  ROW(matmul, "a @ b.mT", matmul(a, b->transpose(1, 2))).slack(4).on("[130,5,97] [130,5,97]");
  ROW(matmul, "a @ b", matmul(a, b))
      .slack(4)
      .on(wide_floats, "[3,8,256] [3,256,128]; [3,9,131] [3,131,113]; [3,1,7] [3,7,128]");
  // Few columns, as dot products; and few rows, on a factor whose rows end in part of a vector.
  ROW(addmm, "torch.addmm(a, b, c)", addmm(a, b, c))
      .slack(8)
      .on(wide_floats, "[3] [21,131] [131,3]; [21,1] [21,131] [131,1]; [19] [3,1100] [1100,19]");
  // Several rows that share each load of a dot product, and a depth of several chunks.
  ROW(linear, "F.linear(a, b, c)", linear(a, b, c))
      .slack(16)
      .on(wide_floats, "[2,19] [7,19] [7]; [3,19] [9,19] [9]")
      .on("[7,259] [133,259] [133]; [8,256] [5,256] [5]; [2,8300] [3,8300] [3]");
  // Dot products whose tiles take runs from all over a large factor.
  ROW(linear, "F.linear(a, b)", linear(a, b)).slack(16).on("[1,1031] [131,1031]");
  ROW(scaled_dot_product_attention, "F.scaled_dot_product_attention(a, b, c)",
      scaled_dot_product_attention(a, b, c))
      .slack(16)
      .on("[1,1,1,64] [1,1,521,64] [1,1,521,3]");
  // Few rows, on a factor that is streamed; and on one that is read in place from L2.
  ROW(matmul, "a @ b", matmul(a, b)).slack(16).on("[5,401] [401,333]; [19,70] [70,131]");
  // A transposed left factor: with few columns as the transposed product, and else in bands.
  ROW(addmm, "torch.addmm(a, b.mT, c)", addmm(a, b->transpose(0, 1), c))
      .slack(16)
      .on(wide_floats, "[3] [29,37] [29,3]; [17] [131,133] [131,17]");
  // Tiles that step along A's rows or its bands, and so need a depth in fours.
  ROW(addmm, "torch.addmm(a, b, c), torch.addmm(a, b.mT, c)",
      {addmm(a, b, c), addmm(a, b->transpose(0, 1), c)})
      .slack(16)
      .on(wide_floats, "[157] [132,132] [132,157]");
  // Blocks of the result that are summed apart from it, from a bias or from a whole addend.
  ROW(addmm, "torch.addmm(a, b, c)", addmm(a, b, c))
      .is(Row::heavy)
      .slack(64)
      .on("[290] [49,1540] [1540,290]; [49,290] [49,1540] [1540,290]");
  // Blends whose rows are cut into pieces, some of which take no part in the gradient.
  ROW(interpolate, "F.interpolate(a, (2, 9001), mode='bilinear')",
      interpolate(a, {.size = {2, 9001}, .mode = InterpolateMode::bilinear}))
      .slack(64)
      .on("[1,2,3,700]");
  ROW(interpolate, "F.interpolate(a, (4, 2), mode='bilinear')",
      interpolate(a, {.size = {4, 2}, .mode = InterpolateMode::bilinear}))
      .slack(4)
      .on("[1,70,2,700]");
  // Long windows, as whole blocks and their edges. 1537 / 3 is just past a block's end.
  ROW(adaptive_avg_pool2d, "F.adaptive_avg_pool2d(a, (2, 3))", adaptive_avg_pool2d(a, {2, 3}))
      .slack(16)
      .on(wide_floats, "[1,2,3,1537]; [2,3,2,1727]; [1,1,1,5000]");
  // Long pixels, which are copied along both sides in one pass.
  ROW(interpolate, "F.interpolate(a.contiguous(memory_format=torch.channels_last), (7, 3))",
      interpolate(a->contiguous(MemoryFormat::channels_last), {.size = {7, 3}}))
      .slack(4)
      .on("[2,17,3,5]; [1,16,11,2]");
  // Rows with gaps between them, which a cheap formula reads where they lie.
  ROW(relu, "a[..., 1:-2].relu()", relu(a->narrow(-1, 1, a->size(-1) - 3)))
      .on(wide_floats, "[5,35]; [3,40]:special; [700,53]");
  // Shallow tiles that cross several panels in a call, and write a result too large for L2.
  ROW(conv2d, "F.conv2d(a, b, c)", conv2d(a, b, c)).slack(64).on("[1,3,64,63] [131,3,1,1] [131]");
  // Few filters, on rows whose vectors skip the windows that wrap.
  ROW(conv2d, "F.conv2d(a, b, c, padding=(1, 0))", conv2d(a, b, c, {.padding = {1, 0}}))
      .slack(16)
      .on("[2,1,11,20] [3,1,3,5] [3]; [1,2,53,37] [2,2,3,7] [2]");
  // Columns that are cut for the threads, and end in part of a vector.
  ROW(sum, "a.sum(0), a.amax(0)", {sum(a, 0), amax(a, 0)})
      .slack(16)
      .on(wide_floats, "[131,523]")
      .on("[19,11]:with=nan");
  // Rows of a tensor past 16 MiB, which are reduced several at once.
  ROW(sum, "a.sum(1), a.amax(1), a.argmin(1)", {sum(a, 1), amax(a, 1), argmin(a, 1)})
      .is(Row::heavy)
      .slack(16)
      .on("[4099,1031]");
  // Short rows, which are transposed to be reduced.
  ROW(sum, "a.sum(-1), a.amax(-1), a.argmin(-1)", {sum(a, -1), amax(a, -1), argmin(a, -1)})
      .slack(4)
      .on(floats, "[37,5]")
      .on("[2,401,13]; [29,24]:with=nan");
  // Short rows, each of which is gathered at once: by one index, or each by its own.
  ROW(index_select, "a.index_select(1, b)", index_select(a, 1, b))
      .on({uint8, float16, float32, float64}, "[5,3] [2]:i64:0..3; [4,6,3] [5]:i64:0..6")
      .on("[5,3] [4]:i64:0..3; [5,9] [5]:i64:0..9; [4,6,6] [5]:i64:0..6; [3,4,7] [2]:i64:0..4")
      .on("[4001,5] [8]:i64:0..5");
  // Max pooling whose gradient is shared out by channels.
  ROW(max_pool2d, "F.max_pool2d(a, 3, 2, 1)", max_pool2d(a, 3, {.stride = 2, .padding = 1}))
      .on("[1,40,60,61]");
  // Scans of two or three interleaved lines, and of more that one thread takes alone.
  ROW(cumsum, "a.cumsum(1), a.cumprod(1)", {cumsum(a, 1), cumprod(a, 1)})
      .slack(16)
      .on(wide_floats, "[3,9,2]:0.8..1.2; [3,9,3]:0.8..1.2; [1,67,601]:0.9..1.1");
  // Softmax of rows that fetch the next one, and of rows too long to.
  ROW(softmax, "a.softmax(1), a.log_softmax(1)", {softmax(a, 1), log_softmax(a, 1)})
      .slack(4)
      .on("[3,131]; [2,65541]");
  // Softmax with the lanes across its dimension.
  ROW(softmax, "a.softmax(1), a.log_softmax(1)", {softmax(a, 1), log_softmax(a, 1)})
      .slack(4)
      .on(wide_floats, "[2,11,19]")
      .on("[1,9,37]:with=-inf; [1,3,37]:special; [2,300,301]");
  // The same in bands of rows.
  ROW(softmax, "a.softmax(0), a.log_softmax(0)", {softmax(a, 0), log_softmax(a, 0)})
      .slack(4)
      .on(wide_floats, "[33,19]")
      .on("[67,37]:with=-inf; [35,37]:special; [301,203]");
  // Arithmetic on broadcast operands where they lie.
  ROW(add, "a + b, b - a, a * b, b / a", {a + b, b - a, a * b, b / a})
      .slack(8)
      .on(wide_floats, "[3,19]:0.5..2 [3,1]; [3,19]:0.5..2 [19]")
      .on("[13,5003]:0.5..2 [13,1]");
}

}  // namespace
}  // namespace weft::test

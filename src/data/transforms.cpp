#include "weft/data/transforms.h"

#include <optional>
#include <string_view>
#include <utility>

#include "core/fail.h"
#include "core/random.h"
#include "weft/ops/creation.h"
#include "weft/ops/elementwise.h"
#include "weft/ops/indexing.h"

namespace weft::data {
namespace {

Tensor& images_in(std::string_view op, std::vector<Tensor>& batch, size_t field, size_t examples) {
  if (field >= batch.size()) {
    fail<IndexError>("{}: there is no field {} in a batch of {} fields", op, field, batch.size());
  }
  Tensor& images = batch[field];
  if (images.dim() < 3 || std::cmp_not_equal(images.size(0), examples)) {
    fail<ShapeError>("{}: field {} is {}; it must be [{}, ..., H, W]", op, field, images.shape(),
                     examples);
  }
  return images;
}

std::vector<RandomBlock> draw_for_each(std::span<Generator> generators) {
  std::vector<RandomBlock> draws;
  draws.reserve(generators.size());
  for (Generator& generator : generators) draws.push_back(philox(next_stream(&generator), 0));
  return draws;
}

/// A value for each example, shaped to broadcast over `images`.
template <class T>
Tensor per_example(const std::vector<T>& values, const Tensor& images) {
  Shape shape(values.size());
  while (shape.size() < images.dim()) shape.push_back(1);
  return tensor(values, shape, {.device = images.device()});
}

/// For each example, `length` entries along `dim` (-2 or -1), from where its `word` chooses.
Tensor random_run(const Tensor& images, int64_t dim, int64_t length,
                  const std::vector<RandomBlock>& draws, uint32_t RandomBlock::* word) {
  const auto places = static_cast<uint64_t>(images.size(dim) - length + 1);
  std::vector<int64_t> starts;
  starts.reserve(draws.size());
  for (const RandomBlock& draw : draws) {
    starts.push_back(static_cast<int64_t>((draw.*word * places) >> 32));
  }
  const Tensor steps = arange(length, {.device = images.device()});
  const Tensor index = per_example(starts, images) + (dim == -1 ? steps : steps.unsqueeze(1));
  Shape shape = images.shape();
  shape[dim] = length;
  return gather(images, dim, index.expand(shape));
}

}  // namespace

Transform random_crop(Size2d size, const RandomCropOptions& options) {
  const auto [rows, columns] = options.padding;
  if (size.height < 1 || size.width < 1 || rows < 0 || columns < 0) {
    fail<ShapeError>(
        "random_crop: the size is {} by {} and the padding {} by {}; a size must be "
        "positive, and padding not negative",
        size.height, size.width, rows, columns);
  }
  const std::vector<int64_t> amounts{columns, columns, rows, rows};
  return [=](std::vector<Tensor>& batch, std::span<Generator> generators) {
    const std::vector<RandomBlock> draws = draw_for_each(generators);
    std::optional<Size2d> first_size;
    for (const size_t field : options.fields) {
      Tensor& images = images_in("random_crop", batch, field, generators.size());
      const Size2d found(images.size(-2), images.size(-1));
      if (found != first_size.value_or(found)) {
        fail<ShapeError>(
            "random_crop: field {} is {}, but field {} is {} by {}; to be cut alike "
            "they need one size",
            field, images.shape(), options.fields[0], first_size->height, first_size->width);
      }
      first_size = found;
      const Tensor padded =
          options.padding == 0
              ? images
              : pad(images, amounts, {.mode = options.padding_mode, .value = options.fill});
      if (padded.size(-2) < size.height || padded.size(-1) < size.width) {
        fail<ShapeError>("random_crop: cannot cut {} by {} out of {}; add padding", size.height,
                         size.width, padded.shape());
      }
      images = random_run(random_run(padded, -2, size.height, draws, &RandomBlock::a), -1,
                          size.width, draws, &RandomBlock::b);
    }
  };
}

Transform random_horizontal_flip(const RandomFlipOptions& options) {
  if (!(options.p >= 0 && options.p <= 1)) {
    fail<Error>("random_horizontal_flip: p is {}; it must be from 0 to 1", options.p);
  }
  return [=](std::vector<Tensor>& batch, std::span<Generator> generators) {
    std::vector<bool> flips;
    for (const RandomBlock& draw : draw_for_each(generators)) {
      flips.push_back(draw.a * 0x1p-32 < options.p);
    }
    for (const size_t field : options.fields) {
      Tensor& images = images_in("random_horizontal_flip", batch, field, generators.size());
      images = where(per_example(flips, images), flip(images, -1), images);
    }
  };
}

}  // namespace weft::data

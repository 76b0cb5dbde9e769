// An input is a list of edits to a sound checkpoint of a run that has every kind of part. So it is
// always a safetensors file, which has a fuzzer of its own, and its values reach the parts.

#include <algorithm>
#include <array>
#include <cstring>

#include "fuzzer.h"
#include "io/file_bytes.h"
#include "weft/weft.h"

namespace weft::fuzz {
namespace {

struct Run {
  nn::BatchNorm1d model{2};
  Tensor extra = ones({2}, {.requires_grad = true});
  optim::AdamW adamw{std::vector{model.weight}, {.amsgrad = true}};
  optim::SGD sgd{std::vector{model.bias}, {.lr = 0.1, .momentum = 0.9}};
  optim::RMSprop rmsprop{std::vector{extra}, {.momentum = 0.5, .centered = true}};
  optim::SequentialLR stages{
      adamw, {optim::LinearLR(adamw), optim::CosineAnnealingLR(adamw, 3)}, {2}};
  optim::StepLR stairs{sgd, 2};
  optim::ExponentialLR decay{sgd, 0.9};
  optim::ReduceLROnPlateau plateau{rmsprop, {.patience = 1}};
  optim::GradScaler scaler;
  data::Loader loader{data::TensorDataset{arange(12.0).view({6, 2})}, 2, {.shuffle = true}};
  Generator noise{1};
  int step = 0;
  uint64_t tokens = 0;
  float best = 0;
  bool warm = false;
  TrainingState state{
      {"model", model},     {"extra", extra},   {"adamw", adamw},   {"sgd", sgd},
      {"rmsprop", rmsprop}, {"stages", stages}, {"stairs", stairs}, {"decay", decay},
      {"plateau", plateau}, {"scaler", scaler}, {"loader", loader}, {"noise", noise},
      {"step", step},       {"tokens", tokens}, {"best", best},     {"warm", warm}};

  void train(int steps) {
    for (const auto& batch : loader) {
      const Tensor loss = sum(model(batch[0]) * extra * rand({2}, {.generator = &noise}));
      scaler.scale(loss).backward();
      for (optim::Optimizer* optimizer : std::array<optim::Optimizer*, 3>{&adamw, &sgd, &rmsprop}) {
        scaler.step(*optimizer);
        optimizer->zero_grad();
      }
      scaler.update();
      for (optim::LRScheduler* each :
           std::array<optim::LRScheduler*, 3>{&stages, &stairs, &decay}) {
        each->step();
      }
      plateau.step(loss.item<double>());
      if (--steps == 0) return;
    }
  }

  [[nodiscard]] std::string bytes() const {
    save_checkpoint(state, folder() / "now");
    return test::read_file(folder() / "now");
  }
};

enum class Edit : uint8_t { overwrite, retype, reshape, erase, rename, version, count };

/// An edit is its kind, the number of a tensor, and eight bytes.
constexpr size_t edit_bytes = 10;

/// With `bytes` repeated for its elements.
Tensor filled(const Shape& shape, DType dtype, std::string_view bytes) {
  std::vector<char> elements;
  Tensor made = empty(shape, {.dtype = dtype});
  while (std::ssize(elements) <= made.numel() * element_size(dtype)) {
    elements.insert(elements.end(), bytes.begin(), bytes.end());
  }
  if (dtype == bool_) return made.fill_(bytes[0] != 0);
  return made.copy_(borrow(elements.data(), dtype, shape));
}

void edit(NamedTensors& tensors, Metadata& metadata, std::string_view code) {
  const auto number = [&](size_t at, size_t limit) { return uint8_t(code[at]) % limit; };
  const auto [name, old] = tensors.begin()[static_cast<ptrdiff_t>(number(1, tensors.size()))];
  const std::string_view bytes = code.substr(2);
  const std::string letters(bytes.begin(), std::ranges::find_if(bytes, [](uint8_t byte) {
                              return byte == 0 || byte >= 0x80;
                            }));
  switch (static_cast<Edit>(number(0, static_cast<size_t>(Edit::count)))) {
    case Edit::overwrite: return tensors.set(name, filled(old.shape(), old.dtype(), bytes));
    case Edit::retype:
      return tensors.set(name, filled(old.shape(), static_cast<DType>(number(2, 10)), bytes));
    case Edit::reshape: {
      Shape shape;
      for (size_t d = 0; d < number(2, 4); ++d) shape.push_back(int64_t(number(3 + d, 4)));
      return tensors.set(name, filled(shape, old.dtype(), bytes));
    }
    case Edit::erase: return tensors.erase(name);
    case Edit::rename:
      return tensors.set(name.substr(0, number(9, name.size() + 1)) + letters, old);
    default: metadata["weft_checkpoint_version"] = letters;
  }
}

NamedTensors sound_checkpoint() {
  Run run;
  run.train(1);
  save_checkpoint(run.state, folder() / "sound");
  return load(folder() / "sound");
}

}  // namespace

void try_input(const std::string& input) {
  static const NamedTensors sound = sound_checkpoint();
  NamedTensors tensors = sound;
  Metadata metadata{{"weft_checkpoint_version", "1"}};
  constexpr size_t most_edits = 16;
  for (size_t i = 0; i < std::min(input.size() / edit_bytes, most_edits); ++i) {
    edit(tensors, metadata, std::string_view(input).substr(i * edit_bytes, edit_bytes));
  }
  save(tensors, folder() / "input", {.metadata = metadata});

  // Bytes that are left over choose the options.
  const bool strict = input.size() % 2 == 0;
  const bool compares = input.size() % edit_bytes >= 8;
  manual_seed(0);
  Run run;
  const std::string before = compares ? run.bytes() : "";
  if (is_refused([&] { load_checkpoint(run.state, folder() / "input", {.strict = strict}); })) {
    require(!compares || run.bytes() == before, "a checkpoint that is refused changes nothing");
    return;
  }
  try {
    run.train(2);
  } catch (const Error& error) {
    // An infinite rate is allowed, and a schedule may turn it into NaN.
    require(std::strstr(error.what(), "the next lr") != nullptr, error.what());
  }
}

std::vector<std::string> seeds() {
  std::vector<std::string> edits{""};
  const size_t count = sound_checkpoint().size();
  for (size_t tensor = 0; tensor < count; ++tensor) {
    for (const int64_t value : {int64_t{1}, INT64_MAX - 1}) {
      edits.push_back(std::string{0, static_cast<char>(tensor)} + test::little_endian(value, 8));
    }
  }
  edits.push_back(edits[7] + edits[31] + edits[63] + edits[127] + "compares");
  return edits;
}

}  // namespace weft::fuzz

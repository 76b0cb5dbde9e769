// weft-train-gpt: trains a small GPT on the bytes of a text, and prints a sample in its style.

#include <weft/weft.h>

#include <algorithm>
#include <filesystem>
#include <iomanip>
#include <iostream>

#include "common/command_line.h"
#include "common/message.h"
#include "common/read_file.h"
#include "common/schedule.h"
#include "networks/gpt2.h"
#include "text/generation.h"
#include "text/utf8.h"

namespace {

using namespace examples;
using namespace weft;

struct Flags {
  std::string text;
  std::string output = "gpt-run";
  bool resume = false;
  bool reschedule = false;
  int64_t steps = 2000;
  int64_t save_every = 100;
  int64_t pause_at = 0;
  int64_t batch_size = 16;
  double lr = 1e-3;
  int64_t seed = 0;
  DecoderSizes sizes{.vocabulary = 256, .context = 64, .layers = 4, .width = 128, .heads = 4};
};

Gpt2 make_model(DecoderSizes sizes, Device device) {
  if (sizes.width % sizes.heads != 0) fail("--width must be a multiple of --heads");
  sizes.mlp_width = 4 * sizes.width;
  Gpt2 model({.sizes = sizes, .tied = true});
  // Embeddings of the default size would make huge logits, since they are the output layer too.
  for (const Tensor& parameter : model.parameters()) {
    if (parameter.dim() == 2) nn::init::normal_(parameter, {.std = 0.02});
  }
  model.to(device);
  return model;
}

/// Only the matrices decay.
optim::AdamW make_optimizer(const Gpt2& model, double lr) {
  std::vector<optim::ParamGroup> groups{{.weight_decay = 0.1}, {.weight_decay = 0}};
  for (const Tensor& parameter : model.parameters()) {
    groups[parameter.dim() == 2 ? 0 : 1].params.push_back(parameter);
  }
  return optim::AdamW(groups, {.lr = lr, .betas = {0.9, 0.99}});
}

/// The loss of guessing each next byte, in a window of `text` from each of `starts`.
Tensor loss_on(Gpt2& model, const Tensor& text, const Tensor& starts) {
  const Tensor places = (starts.unsqueeze(1) + arange(model.sizes().context)).to(text.device());
  return cross_entropy(model(text[places].to(int64)).flatten(0, 1), text[places + 1].flatten());
}

double held_out_loss(Gpt2& model, const Tensor& text) {
  const NoGrad no_grad;
  constexpr int64_t windows = 32;
  const Tensor starts = arange(windows) * (text.numel() - model.sizes().context - 1);
  return loss_on(model, text, floor_divide(starts, windows - 1)).item<double>();
}

/// What a resumed run must share with the first.
Metadata settings_of(const Flags& flags, const std::string& text) {
  uint64_t checksum = 0;
  for (const unsigned char byte : text) checksum = checksum * 257 + byte;
  return {{"--batch-size", message(flags.batch_size)},
          {"--context", message(flags.sizes.context)},
          {"--heads", message(flags.sizes.heads)},
          {"--layers", message(flags.sizes.layers)},
          {"--lr", message(flags.lr)},
          {"--steps", message(flags.steps)},
          {"--width", message(flags.sizes.width)},
          {"a text with checksum", message(checksum)}};
}

void resume(const TrainingState& state, const std::string& path, const Metadata& settings,
            bool reschedule) {
  Metadata saved = load_metadata(path);
  for (const auto& [name, value] : settings) {
    const bool is_length = name == "--steps";
    if (saved[name] == value || (is_length && reschedule)) continue;
    fail(path, " was made with ", name, " ", saved[name], ", not ", value,
         is_length ? "; give --reschedule to go on at the rates of the new length" : "");
  }
  load_checkpoint(state, path);
}

void print_sample(Gpt2& model) {
  Utf8Stream text;
  continue_text(model, {'\n'}, model.sizes().context, {}, [&](Token byte) {
    std::cout << text.push(std::string(1, static_cast<char>(byte)));
    return true;
  });
  std::cout << text.finish() << '\n';
}

/// Returns the step that the run has reached.
int64_t train(Gpt2& model, const Tensor& text, const Tensor& held_out, const Flags& flags,
              const Metadata& settings) {
  optim::AdamW adamw = make_optimizer(model, flags.lr);
  optim::LambdaLR schedule = rise_and_fall(adamw, flags.steps);
  int64_t step = 0;

  const TrainingState state{
      {"model", model}, {"optimizer", adamw}, {"schedule", schedule}, {"step", step}};
  const std::string checkpoint = flags.output + "/checkpoint.safetensors";
  if (std::filesystem::exists(checkpoint)) {
    if (!flags.resume) fail(checkpoint, " exists; give --resume, or another --output");
    resume(state, checkpoint, settings, flags.reschedule);
    std::cout << "Resuming after step " << step << '\n';
  }

  const SummaryWriter log(flags.output, {.purge_step = step + 1});
  const int64_t last = flags.pause_at > step ? std::min(flags.pause_at, flags.steps) : flags.steps;
  ProgressBar progress(flags.steps,
                       {.initial = std::min(step, flags.steps), .line_every = flags.save_every});
  while (step < last) {
    const Tensor starts = randint(text.numel() - model.sizes().context, {flags.batch_size});
    const Tensor loss = loss_on(model, text, starts);
    adamw.zero_grad();
    loss.backward();
    const Tensor norm =
        nn::utils::clip_grad_norm_(adamw.parameters(), 1, {.error_if_nonfinite = true});
    adamw.step();
    log.add_scalar("learning_rate", adamw.lr(), ++step);
    log.add_scalar("gradient_norm", norm, step);
    log.add_scalar("loss/train", loss, step);
    schedule.step();
    progress.update(1, {{"loss", loss.item<double>()}});

    if (step % flags.save_every == 0 || step == last) {
      log.add_scalar("loss/held_out", held_out_loss(model, held_out), step);
      for (const auto& [name, value] : model.named_parameters())
        log.add_histogram(name, value, step);
      save_checkpoint(state, checkpoint, {.metadata = settings});
    }
  }
  return step;
}

void run(const Flags& flags, Device device) {
  const std::string file = read_file(flags.text);
  const int64_t size = std::ssize(file);
  const int64_t context = flags.sizes.context;
  if (size / 10 <= context) {
    fail(flags.text, " has ", size, " bytes, but this --context needs ", 10 * (context + 1));
  }
  const Tensor bytes = tensor(std::vector<uint8_t>(file.begin(), file.end()), {size}).to(device);
  const Tensor text = bytes[Slice(0, -size / 10)];
  const Tensor held_out = bytes[Slice(-size / 10)];

  manual_seed(flags.seed);
  Gpt2 model = make_model(flags.sizes, device);
  const int64_t step = train(model, text, held_out, flags, settings_of(flags, file));

  std::cout << "Held-out loss after step " << step << ": " << std::fixed << std::setprecision(4)
            << held_out_loss(model, held_out) << " nats a byte. A sample:\n";
  print_sample(model);
}

}  // namespace

int main(int argc, char** argv) {
  Flags flags;
  CommandLine line("weft-train-gpt", "Trains a small GPT on the bytes of a text.");
  line.add("TEXT_FILE", flags.text, "Its last tenth is held out");
  line.add("--output", flags.output, "A folder for the checkpoint and TensorBoard's log");
  line.add("--resume", flags.resume, "Go on from the checkpoint there, if there is one");
  line.add("--reschedule", flags.reschedule, "Let --resume change --steps, and so the rates");
  line.add("--steps", flags.steps, "Steps in the whole run", 1);
  line.add("--save-every", flags.save_every, "Steps between checkpoints", 1);
  line.add("--pause-at", flags.pause_at, "Save and stop after this step; 0 means never", 0);
  line.add("--batch-size", flags.batch_size, "Windows of text in each step", 1);
  line.add("--lr", flags.lr, "The highest learning rate", 0);
  line.add("--seed", flags.seed, "Decides the first weights and the windows", 0);
  line.add("--context", flags.sizes.context, "Bytes in a window", 1);
  line.add("--layers", flags.sizes.layers, "Transformer blocks", 1);
  line.add("--width", flags.sizes.width, "Features of each byte", 1);
  line.add("--heads", flags.sizes.heads, "Attention heads", 1);
  return line.run(argc, argv, [&](Device device) { run(flags, device); });
}

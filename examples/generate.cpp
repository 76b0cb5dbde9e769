// weft-generate: continues a prompt with a published GPT-2 or Llama.

#include <weft/weft.h>

#include <algorithm>
#include <iomanip>
#include <iostream>

#include "common/command_line.h"
#include "common/message.h"
#include "common/stopwatch.h"
#include "pretrained/language_models.h"
#include "text/generation.h"
#include "text/tokenizer.h"
#include "text/utf8.h"

namespace {

using namespace examples;
using namespace weft;

struct Flags {
  std::string folder;
  std::string prompt;
  int64_t max_tokens = 100;
  Sampling sampling;
  int64_t seed = 0;
  std::string dtype = "float32";
};

DType dtype_called(const std::string& name) {
  for (const DType dtype : {float32, bfloat16, float16}) {
    if (name == to_string(dtype)) return dtype;
  }
  fail("--dtype: got ", name, ", but must be float32, bfloat16 or float16");
}

void run(const Flags& flags, Device device) {
  const auto model = load_language_model(flags.folder, device, dtype_called(flags.dtype));
  const Tokenizer tokenizer(Json::read(flags.folder + "/tokenizer.json"));
  const TextMarks marks = load_text_marks(flags.folder);
  Tokens prompt = tokenizer.encode(flags.prompt);
  if (prompt.empty()) prompt = marks.start;

  manual_seed(flags.seed);
  Utf8Stream text;
  int64_t count = 0;
  bool has_ended = false;
  double first_at = 0;
  const Stopwatch clock;
  continue_text(*model, prompt, flags.max_tokens, flags.sampling, [&](Token token) {
    if (count++ == 0) {
      first_at = clock.seconds();
      std::cout << flags.prompt;
    }
    has_ended = std::find(marks.ends.begin(), marks.ends.end(), token) != marks.ends.end();
    if (!has_ended) std::cout << text.push(tokenizer.bytes_of(token)) << std::flush;
    return !has_ended;
  });
  const double decoding = clock.seconds() - first_at;
  std::cout << text.finish() << '\n' << std::flush;

  if (!has_ended && count < flags.max_tokens) {
    std::cerr << "Stopped: the model's context of " << model->sizes().context
              << " tokens is full\n";
  }
  std::cerr << std::fixed << std::setprecision(3) << "Read " << prompt.size() << " tokens in "
            << first_at << " s, and wrote " << count << std::setprecision(1);
  if (count > 1) std::cerr << " at " << static_cast<double>(count - 1) / decoding << " tokens/s";
  std::cerr << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  Flags flags;
  CommandLine line("weft-generate", "Continues a prompt with a GPT-2 or a Llama.");
  line.add("MODEL_DIR", flags.folder, "A folder with config.json, tokenizer.json and the weights");
  line.add("--prompt", flags.prompt, "The text to continue; without one, the model starts its own");
  line.add("--max-tokens", flags.max_tokens, "The most tokens to add", 1);
  line.add("--temperature", flags.sampling.temperature, "0 always takes the likeliest token", 0);
  line.add("--top-k", flags.sampling.top_k, "Draw from this many tokens; 0 means all", 0);
  line.add("--top-p", flags.sampling.top_p, "Draw from tokens with this much probability", 0, 1);
  line.add("--seed", flags.seed, "Decides the draws", 0);
  line.add("--dtype", flags.dtype, "What to compute in: float32, bfloat16 or float16");
  return line.run(argc, argv, [&](Device device) { run(flags, device); });
}

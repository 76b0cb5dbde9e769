#include "flags.h"

#include <CLI/CLI.hpp>
#include <climits>

#include "../common/decimal.h"

namespace demo {

std::optional<Flags> parse_flags(int argc, char** argv) {
  Flags flags;
  CLI::App app("Trains LeNet-5, tests it, and saves weights that PyTorch can load.", "weft-demo");
  const CLI::Validator positive = CLI::Range(1, INT_MAX).description("");
  app.add_option("--data", flags.data, "A folder in MNIST's format, gzipped or not")
      ->type_name("DIR")
      ->capture_default_str();
  app.add_option("--epochs", flags.epochs, "Passes over the training images")
      ->transform(examples::decimal())
      ->check(positive)
      ->capture_default_str();
  app.add_option("--batch-size", flags.batch_size, "Images in each step")
      ->transform(examples::decimal())
      ->check(positive)
      ->capture_default_str();
  app.add_option("--seed", flags.seed, "Decides the first weights and the order of the images")
      ->transform(examples::decimal())
      ->capture_default_str();
  app.add_option("--threads", flags.threads, "By default one a core; the result is the same")
      ->transform(examples::decimal())
      ->check(positive);
  app.add_option("--device", flags.device, "cpu, cuda or cuda:N; by default the best there is");
  app.add_option("--output", flags.output, "Where the weights go")
      ->type_name("FILE")
      ->capture_default_str();

  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp& help) {
    app.exit(help);
    return std::nullopt;
  }
  return flags;
}

}  // namespace demo

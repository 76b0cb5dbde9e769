// weft-model-probe: Weft's side of `./run models`. It runs the examples' code on what the Python
// side left in a folder, and leaves every number there as result.safetensors.

#include <weft/weft.h>

#include <string>

#include "common/command_line.h"
#include "common/message.h"
#include "networks/gpt2.h"
#include "pretrained/classifier.h"
#include "pretrained/language_models.h"
#include "text/generation.h"
#include "text/tokenizer.h"

namespace {

using namespace examples;
using namespace weft;

template <class T>
Tensor vector_of(const std::vector<T>& values) {
  return tensor(values, {std::ssize(values)});
}

/// Each input is the bytes of a text.
NamedTensors tokenize(const std::string& model, const NamedTensors& texts) {
  const Tokenizer tokenizer(Json::read(model + "/tokenizer.json"));
  NamedTensors result;
  for (const auto& [name, text] : texts) {
    const std::vector<uint8_t> bytes = text.to_vector<uint8_t>();
    const Tokens tokens = tokenizer.encode(std::string(bytes.begin(), bytes.end()));
    std::string decoded;
    for (const Token token : tokens) decoded += tokenizer.bytes_of(token);
    result.set(name, vector_of(tokens));
    result.set(name + ".decoded", vector_of(std::vector<uint8_t>(decoded.begin(), decoded.end())));
  }
  return result;
}

NamedTensors predict(const std::string& folder, const NamedTensors& input, Device device) {
  const auto model = load_language_model(folder, device);
  const Tensor tokens = input.at("tokens").to(device).unsqueeze(0);
  LanguageModel::Caches caches = model->make_caches(tokens.numel());
  std::vector<Tensor> steps;
  for (const Tensor& token : split(tokens, 1, 1))
    steps.push_back(model->next_logits(token, caches));

  Tokens greedy;
  continue_text(*model, input.at("prompt").to_vector<Token>(), input.at("count").item<int64_t>(),
                {.temperature = 0}, [&](Token token) {
                  greedy.push_back(token);
                  return true;
                });
  return {{"whole", (*model)(tokens)[0]}, {"cached", cat(steps)}, {"greedy", vector_of(greedy)}};
}

/// Each input's name is the path of an image.
NamedTensors classify(const std::string& model, const NamedTensors& images, Device device) {
  Classifier classifier(model, device);
  NamedTensors result;
  for (const auto& [path, unused] : images) {
    result.set(path, classifier.logits(vision::read_image(path)));
  }
  return result;
}

/// The input is a state dict, with a batch and a count of steps.
NamedTensors train(const std::string& workload, NamedTensors input, Device device) {
  const auto take = [&](const std::string& name) {
    Tensor value = input.at(name).to(device);
    input.erase(name);
    return value;
  };
  const Tensor x = take("x");
  const Tensor labels = take("labels");
  const auto steps = take("steps").item<int64_t>();

  const auto losses_of = [&](nn::Layer& net, optim::Optimizer&& optimizer) {
    net.load_state_dict(input);
    net.to(device);
    std::vector<Tensor> losses;
    for (int64_t step = 0; step < steps; ++step) {
      optimizer.zero_grad();
      const Tensor loss = cross_entropy(net(x).flatten(0, -2), labels);
      loss.backward();
      optimizer.step();
      losses.push_back(loss.detach());
    }
    return NamedTensors{{"losses", stack(losses)}};
  };
  if (workload == "gpt") {
    Gpt2 net({.sizes = {.vocabulary = 4096, .context = 256, .layers = 4, .width = 256, .heads = 4},
              .tied = false});
    return losses_of(net, optim::AdamW(net.parameters(), {.lr = 1e-3}));
  }
  ResNet net;
  return losses_of(net, optim::SGD(net.parameters(), {.lr = 1e-3, .momentum = 0.9}));
}

NamedTensors perform(const std::string& task, const std::string& model, const NamedTensors& input,
                     Device device) {
  if (task == "tokenize") return tokenize(model, input);
  if (task == "predict") return predict(model, input, device);
  if (task == "classify") return classify(model, input, device);
  if (task == "train") return train(model, input, device);
  fail("there is no task called ", task);
}

}  // namespace

int main(int argc, char** argv) {
  std::string task;
  std::string model;
  std::string folder;
  CommandLine line("weft-model-probe", "Computes Weft's side of ./run models.");
  line.add("TASK", task, "tokenize, predict, classify or train");
  line.add("MODEL", model, "A model's folder; or, to train, gpt or resnet18");
  line.add("FOLDER", folder, "Has input.safetensors, and gets result.safetensors");
  return line.run(argc, argv, [&](Device device) {
    save(perform(task, model, load(folder + "/input.safetensors"), device),
         folder + "/result.safetensors");
  });
}

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <random>

#include "core/replica.h"
#include "support/expect.h"
#include "support/source_file.h"
#include "support/temp_dir.h"

namespace weft {
namespace {

using test::read_file;
using test::TempDir;

const std::string version_1 = test::source_file("io/checkpoint_v1.safetensors");

/// The parts of make_checkpoint.py's run, with other options than it had.
struct Session {
  nn::Linear model{3, 2};
  optim::AdamW adamw{{{.params = {model.weight}}, {.params = {model.bias}}}, {.lr = 0.001}};
  optim::SequentialLR schedule{
      adamw, {optim::LinearLR(adamw), optim::CosineAnnealingLR(adamw, 100)}, {50}};
  optim::GradScaler scaler;
  data::Loader loader{data::TensorDataset{arange(10)}, 2};
  int step = 0;
  Tensor expected = zeros({2, 3});
  TrainingState state{{"model", model},      {"optimizer", adamw}, {"schedule", schedule},
                      {"scaler", scaler},    {"loader", loader},   {"step", step},
                      {"expected", expected}};

  void train() {
    for (int i = 0; i < 3; ++i, ++step) {
      adamw.zero_grad();
      const Tensor x = arange(3.0).to(model.weight.device());
      scaler.scale(sum(square(model(x)))).backward();
      scaler.step(adamw);
      scaler.update();
      schedule.step();
    }
  }

  [[nodiscard]] std::string bytes() const {
    const TempDir folder;
    save_checkpoint(state, folder / "now.safetensors");
    return read_file(folder / "now.safetensors");
  }
};

TEST(TrainingState, Version1StillLoadsAndGoesOnAsPyTorchDid) {
  for (const Device device : {Device::cpu(), Device::best(), Device::meta()}) {
    Session run;
    run.model.to(device);
    load_checkpoint(run.state, version_1);
    EXPECT_IDENTICAL(default_generator().get_state(), tensor({5, 11}));
    EXPECT_EQ(run.loader.epoch(), 2);
    EXPECT_IDENTICAL((*run.loader.begin())[0], tensor({6, 7}));
    run.train();
    EXPECT_EQ(run.step, 6);
    EXPECT_CLOSE(run.model.weight, run.expected);
  }
}

TEST(TrainingState, WritesWhatVersion1Has) {
  const TempDir folder;
  const Session run;
  load_checkpoint(run.state, version_1);
  save_checkpoint(run.state, folder / "a.safetensors", {.metadata = {{"note", "mine"}}});
  const NamedTensors written = load(folder / "a.safetensors");
  const NamedTensors expected = load(version_1);
  EXPECT_EQ(written.size(), expected.size());
  for (const auto& [name, value] : expected) EXPECT_IDENTICAL(written.at(name), value) << name;
  EXPECT_EQ(load_metadata(folder / "a.safetensors"),
            (Metadata{{"format", "pt"}, {"note", "mine"}, {"weft_checkpoint_version", "1"}}));
}

TEST(KnownFault, ResumeLostOptions) {
  const TempDir folder;
  const nn::Linear model(2, 2);
  optim::SGD saved({{.params = {model.weight}, .lr = 0.5, .momentum = 0.9},
                    {.params = {model.bias}, .lr = 0.25}});
  save_checkpoint({{"optimizer", saved}}, folder / "run.safetensors");
  optim::SGD fresh({{.params = {model.weight}}, {.params = {model.bias}}}, {.lr = 0.001});
  load_checkpoint({{"optimizer", fresh}}, folder / "run.safetensors");
  EXPECT_EQ(fresh.lr(0), 0.5);
  EXPECT_EQ(fresh.lr(1), 0.25);
  EXPECT_EQ(fresh.param_groups()[0].momentum, 0.9);
}

TEST(TrainingState, AFileThatDoesNotFitChangesNothing) {
  const TempDir folder;
  const std::string path = folder / "bad.safetensors";
  Session run;
  run.train();
  const std::string before = run.bytes();
  const auto write = [&](const std::string& key, const Tensor& value, const char* version = "1") {
    NamedTensors tensors = load(version_1);
    value.defined() ? tensors.set(key, value) : tensors.erase(key);
    save(tensors, path, {.metadata = {{"weft_checkpoint_version", version}}});
  };
  const auto expect_refused = [&](const char* cause) {
    EXPECT_FAILS(load_checkpoint(run.state, path), IoError, "bad.safetensors", cause);
    EXPECT_TRUE(run.bytes() == before) << cause;
  };

  for (const auto& [key, value] : load(version_1)) {
    write(key, zeros({7, 7}));
    expect_refused(key.substr(0, key.find('.')).c_str());
  }
  write("loader.size", tensor(11));
  expect_refused("11 examples");
  write("step", tensor(INT64_MAX));
  expect_refused("step");
  write("step", {});
  expect_refused("lacks \"step\"");
  write("ema.weight", ones(1));
  expect_refused("also has \"ema\"");
  write("step", tensor(3), "2");
  expect_refused("version 2");
  write("step", tensor(3), "1.5");
  expect_refused("\"1.5\"");
  save(run.model.state_dict(), path);
  expect_refused("not a checkpoint");
  folder.write("bad.safetensors", before.substr(0, before.size() - 1));
  expect_refused("truncated");
}

TEST(TrainingState, EveryRankRefusesTheNameOfAnotherFormat) {
  int64_t step = 0;
  for (const int rank : {1, 0}) {
    set_replica(rank);
    EXPECT_FAILS(save_checkpoint({{"step", step}}, "run.PT"), IoError, "run.PT", ".safetensors");
  }
}

TEST(TrainingState, LoadsSomePartsIfAsked) {
  nn::Linear model(3, 2);
  load_checkpoint({{"model", model}}, version_1, {.strict = false});
  EXPECT_IDENTICAL(model.weight, load(version_1).at("model.weight"));
}

TEST(TrainingState, HoldsYourOwnValuesAndFrozenModules) {
  const TempDir folder;
  nn::Linear teacher(2, 2);
  teacher.freeze();
  nn::ReLU stateless;
  Generator noise(3);
  uint64_t tokens = UINT64_MAX - 1;
  float best = 0.1F;
  bool warm = true;
  TrainingState state{
      {"teacher", teacher}, {"relu", stateless}, {"noise", noise}, {"tokens", tokens}};
  state.add({"best", best});
  state.add({"warm", warm});
  save_checkpoint(state, folder / "run.safetensors");

  const Tensor next = rand({3}, {.generator = &noise});
  tokens = 0;
  best = 0;
  warm = false;
  load_checkpoint(state, folder / "run.safetensors");
  EXPECT_IDENTICAL(rand({3}, {.generator = &noise}), next);
  EXPECT_EQ(tokens, UINT64_MAX - 1);
  EXPECT_EQ(best, 0.1F);
  EXPECT_TRUE(warm);

  EXPECT_FAILS(state.add({"best", best}), Error, "two parts", "best");
  EXPECT_FAILS(state.add({"best.loss", best}), Error, "without dots");
}

/// Runs of trainee.cpp, each in a process of its own.
class Trainee : public testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(program_)) GTEST_SKIP() << program_ << " is not here";
  }

  /// Lets it take `steps` steps, and kills it `delay` into the last. False if it finished first.
  bool run(std::string path, int steps, const std::function<void()>& delay) {
    std::array<int, 2> ends{};
    EXPECT_EQ(pipe(ends.data()), 0);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    std::string count = std::to_string(steps);
    const std::array<char*, 4> arguments{program_.data(), path.data(), count.data(), nullptr};
    pid_t child = 0;
    const int error =
        posix_spawn(&child, program_.c_str(), &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (error != 0) throw std::system_error(error, std::generic_category(), program_);

    if (char first = 0; read(ends[0], &first, 1) == 1) {
      delay();
      kill(child, SIGKILL);
    }
    int status = 0;
    waitpid(child, &status, 0);
    close(ends[0]);
    const bool killed = WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
    EXPECT_TRUE(killed || status == 0) << "status " << status;
    return killed;
  }

  /// Takes a run up to step `end`, and no further.
  void run_between(const std::string& path, int start, int end) {
    run(path, end - start, [&] {
      const auto arrived = [&] {
        return std::filesystem::exists(path) &&
               load(path).at("schedule.last_epoch").item<int>() == end;
      };
      for (int tries = 0; tries < 20000 && !arrived(); ++tries) usleep(1000);
    });
  }

  TempDir folder;

 private:
  std::string program_ =
      std::filesystem::canonical("/proc/self/exe").replace_filename("weft-trainee");
};

TEST_F(Trainee, ResumeKeepsTheMoments) {
  run_between(folder / "straight.safetensors", 0, 6);
  run_between(folder / "resumed.safetensors", 0, 3);
  EXPECT_TRUE(load(folder / "resumed.safetensors").contains("adamw.state.0.exp_avg"));
  run_between(folder / "resumed.safetensors", 3, 6);
  EXPECT_TRUE(read_file(folder / "resumed.safetensors") ==
              read_file(folder / "straight.safetensors"));
}

TEST_F(Trainee, KilledAtAnyMomentItEndsWithTheSameBytes) {
  ASSERT_FALSE(run(folder / "straight.safetensors", 1000, [] {}));
  std::minstd_rand random(1);
  int kills = 0;
  while (run(folder / "killed.safetensors", static_cast<int>(1 + random() % 4),
             [&] { usleep(random() % 2000); })) {
    ASSERT_LT(++kills, 100);
  }
  EXPECT_GE(kills, 7);
  EXPECT_TRUE(read_file(folder / "killed.safetensors") ==
              read_file(folder / "straight.safetensors"));
}

}  // namespace
}  // namespace weft

#include "data/idx_files.h"
#include "networks/resnet.h"
#include "program.h"

namespace weft::test {
namespace {

struct TrainGpt : Program {
  TrainGpt() : Program("weft-train-gpt") {
    std::string text;
    for (int i = 0; i < 40; ++i) text += "warp & weft, über\n";
    folder.write("text", text);
  }

  const std::string small = "text --layers 1 --width 32 --heads 2 --context 20 --batch-size 4 ";
};

TEST_F(TrainGpt, LearnsATextWithTiedEmbeddingsAndLogsIt) {
  EXPECT_CONTAINS(output_of(small + "--steps 150 --lr 0.01"), "warp & weft, über\n");
  EXPECT_LT(figure_after("after step 150: "), 0.3);

  const NamedTensors checkpoint = load(folder / "gpt-run/checkpoint.safetensors");
  EXPECT_EQ(checkpoint.at("model.wte.weight").shape(), Shape(256, 32));
  EXPECT_FALSE(checkpoint.contains("model.lm_head.weight"));
  std::string log;
  for (const auto& file : std::filesystem::directory_iterator(folder / "gpt-run")) {
    if (file.path().filename().string().starts_with("events.")) log += read_file(file.path());
  }
  for (const char* const tag : {"loss/train", "loss/held_out", "wte.weight"}) {
    EXPECT_NE(log.find(tag), std::string::npos) << tag;
  }
}

TEST_F(TrainGpt, ResumesToTheSameBytes) {
  output_of(small + "--steps 12 --output whole");
  EXPECT_CONTAINS(output_of(small + "--steps 12 --pause-at 5 --resume"), "after step 5: ");
  EXPECT_CONTAINS(output_of(small + "--steps 12 --resume --threads 3"), "Resuming after step 5\n");
  EXPECT_TRUE(read_file(folder / "gpt-run/checkpoint.safetensors") ==
              read_file(folder / "whole/checkpoint.safetensors"));
  EXPECT_CONTAINS(output_of(small + "--steps 12 --resume"), "after step 12: ");
  expect_refused(small + "--steps 14 --resume", "--steps 12, not 14; give --reschedule");
  EXPECT_CONTAINS(output_of(small + "--steps 14 --resume --reschedule"), "after step 14: ");
}

TEST_F(TrainGpt, ResumesOnAnotherDevice) {
  output_of(small + "--steps 4 --pause-at 2 --device cpu");
  EXPECT_EQ(run(small + "--steps 4 --resume --device cuda:1", with_stand_in), 0) << err;
  const double loss = figure_after("after step 4: ");
  output_of(small + "--steps 4 --output whole --device cpu");
  EXPECT_NEAR(loss, figure_after("after step 4: "), 1e-3);
}

TEST_F(TrainGpt, KeepsAnEarlierRunFromHarm) {
  output_of(small + "--steps 1");
  const std::string saved = read_file(folder / "gpt-run/checkpoint.safetensors");
  expect_refused(small, "give --resume");
  expect_refused(small + "--resume --lr 0.5", "--lr 0.001, not 0.5");
  folder.write("text", std::string(1000, 'x'));
  expect_refused(small + "--resume --steps 1", "a text with checksum");
  EXPECT_TRUE(read_file(folder / "gpt-run/checkpoint.safetensors") == saved);
}

TEST_F(TrainGpt, ReadsCountsAsDecimal) {
  EXPECT_CONTAINS(output_of(small + "--steps 010 --seed 00"), "after step 10: ");
  expect_refused(small + "--steps 0x10", "'0x10' as a whole number");
}

TEST_F(TrainGpt, RefusesBadInput) {
  expect_refused("absent", "cannot open absent");
  expect_refused(".", "is a folder");
  expect_refused("text --context 128", "760 bytes, but this --context needs 1290");
  expect_refused("text --context 8 --heads 3", "multiple of --heads");
  expect_refused(small + "--output text/run", "text/run");
}

struct ReadsMnist : Program {
  using Program::Program;

  /// Each class lights two rows of its own.
  void write_images(uint32_t side, uint32_t classes) const {
    constexpr uint32_t count = 12;
    std::string pixels;
    std::string labels;
    for (uint32_t i = 0; i < count; ++i) {
      labels += static_cast<char>(i % classes);
      for (uint32_t row = 0; row < side; ++row) {
        pixels.append(side, row / 2 == i % classes ? '\xff' : '\0');
      }
    }
    for (const std::string split : {"train", "t10k"}) {
      folder.write(split + "-images-idx3-ubyte", idx_file({count, side, side}, pixels));
      folder.write(split + "-labels-idx1-ubyte", idx_file({count}, labels));
    }
  }
};

struct FashionResNet : ReadsMnist {
  FashionResNet() : ReadsMnist("weft-fashion-resnet") {}
};

TEST_F(FashionResNet, Learns) {
  write_images(28, 4);
  EXPECT_CONTAINS(output_of("--data . --epochs 20 --batch-size 6"), "accuracy: 100.00% of 12");
  expect_same_on_another_device("--data . --epochs 1");
}

TEST_F(FashionResNet, RefusesOtherData) {
  expect_refused("--data .", "no train-images-idx3-ubyte");
  write_images(32, 4);
  expect_refused("--data .", "28 by 28");
  write_images(28, 11);
  expect_refused("--data .", "10 classes");
}

struct FineTune : ReadsMnist {
  FineTune() : ReadsMnist("weft-fine-tune") {}
};

TEST_F(FineTune, LearnsNewClassesOnRandomFeatures) {
  write_images(28, 2);
  expect_refused(". --data .", "no model.safetensors");
  manual_seed(0);
  examples::ResNet net;
  for (auto* const layer : net.modules<nn::Conv2d>()) nn::init::kaiming_normal_(layer->weight);
  save(net.state_dict(), folder / "model.safetensors");
  EXPECT_CONTAINS(output_of(". --data . --size 16 --epochs 4"), "it all: 100.0%");
}

struct Gan : Program {
  Gan() : Program("weft-gan") {}
};

TEST_F(Gan, MovesItsPointsTowardsTheClusters) {
  expect_same_on_another_device("--steps 1");
  EXPECT_GT(figure_after("nearest centre: "), 1.5);
  output_of("--steps 100");
  EXPECT_LT(figure_after("nearest centre: "), 1);
}

struct Dqn : Program {
  Dqn() : Program("weft-dqn") {}
};

TEST_F(Dqn, BalancesLongerWithEitherKindOfTargetUpdate) {
  expect_same_on_another_device("--steps 3");
  for (const std::string update : {"", " --copy-every 100"}) {
    output_of("--steps 2500" + update);
    EXPECT_GT(figure_after("after training: "), 3 * figure_after("before training: ")) << update;
  }
}

struct ForceField : Program {
  ForceField() : Program("weft-force-field") {}
};

TEST_F(ForceField, LearnsTheForcesOnlyByTraining) {
  expect_same_on_another_device("--steps 1");
  EXPECT_GT(figure_after("new clusters: "), 80);
  output_of("--steps 150");
  EXPECT_LT(figure_after("new clusters: "), 20);
}

struct Pinn : Program {
  Pinn() : Program("weft-pinn") {}
};

TEST_F(Pinn, ComesCloseToTheExactSolutionOnlyByTraining) {
  expect_same_on_another_device("--steps 1");
  EXPECT_GT(figure_after("exact solution: "), 0.5);
  output_of("--steps 1500");
  EXPECT_LT(figure_after("exact solution: "), 0.03);
}

}  // namespace
}  // namespace weft::test

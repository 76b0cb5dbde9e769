#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>

#include "support/expect.h"
#include "support/temp_dir.h"

namespace weft::test {
namespace {

struct Ending {
  [[nodiscard]] int count(const std::string& phrase) const {
    int found = 0;
    for (size_t at = 0; (at = output.find(phrase, at)) != std::string::npos; ++at) ++found;
    return found;
  }

  int status = 0;
  std::string output;
};

std::string mpirun(int ranks, const std::string& flags = "--bind-to none") {
  return "'" WEFT_MPIRUN "' -n " + std::to_string(ranks) + ' ' + flags;
}

/// An empty `launcher` starts the program by itself.
Ending run_job(const std::string& launcher, const std::string& arguments) {
  const std::string command = "env -u WEFT_NUM_THREADS timeout 60 " + launcher +
                              " '" WEFT_JOB "' " + arguments + " 2>&1 </dev/null";
  FILE* const pipe = popen(command.c_str(), "r");
  Ending ending;
  for (int letter = 0; (letter = std::fgetc(pipe)) != EOF;) {
    ending.output += static_cast<char>(letter);
  }
  const int status = pclose(pipe);
  ending.status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  constexpr int timed_out = 124;
  EXPECT_NE(ending.status, timed_out) << command << " hung:\n" << ending.output;
  return ending;
}

Ending train(const std::string& launcher, const TempDir& folder, const std::string& rest) {
  return run_job(launcher, "train '" + folder.path() + "' " + rest);
}

void expect_same_weights(const TempDir& actual, const TempDir& expected, double tolerance) {
  const NamedTensors found = load(actual / "from rank 0");
  EXPECT_EQ(found.at("step").item<int>(), 20);
  for (const auto& [name, value] : load(expected / "from rank 0")) {
    EXPECT_CLOSE(found.at(name), value, Tolerance{.absolute = tolerance}) << name;
  }
}

TEST(Job, SurvivesAKilledRankByResumingOnAnotherNumberOfRanks) {
  const TempDir alone;
  ASSERT_EQ(train("", alone, "0").status, 0);

  const TempDir folder;
  EXPECT_NE(train(mpirun(2), folder, "0 killed").status, 0);
  const Ending resumed = train(mpirun(3), folder, "0");
  ASSERT_EQ(resumed.status, 0) << resumed.output;
  // Rank 0 may have been stopped while it was writing the later checkpoint.
  EXPECT_EQ(resumed.count("starting at step 12") + resumed.count("starting at step 8"), 1);
  EXPECT_EQ(resumed.count("20/20"), 1) << resumed.output;
  EXPECT_EQ(resumed.count("\x1b"), 0) << "a log has no use for a moving bar";
  EXPECT_FALSE(folder.names().contains("from rank 1") || folder.names().contains("from rank 2"));
  expect_same_weights(folder, alone, 1e-5);
}

TEST(Job, ResumesWithTheSameDropoutMasks) {
  const TempDir straight;
  ASSERT_EQ(train(mpirun(2), straight, "0.5").status, 0);

  const TempDir folder;
  const Ending stopped = train(mpirun(2), folder, "0.5 caught");
  EXPECT_EQ(stopped.status, 3);
  EXPECT_EQ(stopped.count("rank 1 gives up"), 1) << stopped.output;
  EXPECT_EQ(train(mpirun(2), folder, "0.5").count("starting at step 0"), 0);
  expect_same_weights(folder, straight, 0);
}

TEST(Job, FailsWhenARankThrowsAndNothingCatches) {
  const Ending ending = train(mpirun(2), TempDir(), "0 uncaught");
  EXPECT_NE(ending.status, 0);
  EXPECT_EQ(ending.count("rank 1 gives up"), 1) << ending.output;
}

TEST(Job, FailsWhenARankLeavesEarlyWithStatusZero) {
  const Ending ending = train(mpirun(2), TempDir(), "0 hushed");
  EXPECT_NE(ending.status, 0);
  EXPECT_GE(ending.count("rank 0 runs backward, but rank 1 has ended"), 1) << ending.output;
}

TEST(Job, TakesAHostProgramsCommunicator) {
  const Ending ending = run_job(mpirun(3), "host");
  EXPECT_EQ(ending.status, 0);
  for (const char* line :
       {"0 is rank 0 of 2, with 22", "1 is rank 0 of 1, with 11", "2 is rank 1 of 2, with 22"}) {
    EXPECT_EQ(ending.count(line), 1) << ending.output;
  }
}

TEST(Job, ExplainsMisuse) {
  const Ending ending = run_job("", "misuse");
  EXPECT_EQ(ending.status, 0);
  for (const char* line : {"barrier: there is no process group", ": 0 is no communicator",
                           "chunk_bytes is 0", "get_rank: there is no", "12345 is no comm"}) {
    EXPECT_EQ(ending.count(line), 1) << ending.output;
  }
}

TEST(Job, DividesSharedCoresUnlessTheUserChoseACount) {
  const Ending shared = run_job(mpirun(2), "threads");
  const int before = std::stoi(shared.output.substr(shared.output.find("from ") + 5));
  EXPECT_EQ(shared.count("to " + std::to_string(std::max(before / 2, 1)) + '\n'), 2)
      << shared.output;
  const Ending chosen = run_job(mpirun(2, "--bind-to none -x WEFT_NUM_THREADS=6"), "threads");
  EXPECT_EQ(chosen.count("from 6 to 6"), 2) << chosen.output;
}

TEST(Job, WarnsARankThatIsBoundToOneCoreOfMany) {
  if (sysconf(_SC_NPROCESSORS_ONLN) == 1) GTEST_SKIP() << "this machine has one processor";
  const std::string bound = "taskset -c " + std::to_string(sched_getcpu());
  const Ending ending = run_job(bound, "threads");
  EXPECT_EQ(ending.count("rank 0 is bound to one core"), 1) << ending.output;
  EXPECT_EQ(run_job("env WEFT_NUM_THREADS=1 " + bound, "threads").count("bound"), 0);
}

}  // namespace
}  // namespace weft::test

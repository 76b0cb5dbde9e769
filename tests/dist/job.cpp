// The programs that job_test.cpp starts:
//
//     weft-dist-job train FOLDER DROPOUT [FATE]    rank 1 meets its fate in step 13 of 20
//     weft-dist-job host | threads | misuse

#include <mpi.h>

#include <csignal>
#include <cstdio>
#include <fstream>
#include <string>
#include <vector>

#include "weft/dist.h"
#include "weft/weft.h"

namespace {

using namespace weft;

void train(const std::string& folder, double dropout, const std::string& fate) {
  dist::init_process_group();
  const data::TensorDataset examples{randn({120, 5}), randint(3, {120})};
  nn::Sequential net{nn::Linear(5, 16), nn::Tanh(), nn::Dropout(dropout), nn::Linear(16, 3)};
  const dist::DistributedDataParallel parallel(net);
  data::Loader loader(examples, 12 / dist::get_world_size(), dist::shard({.shuffle = true}));
  optim::SGD sgd(net.parameters(), {.lr = 0.1, .momentum = 0.9});

  int64_t step = 0;
  const TrainingState state{{"model", net}, {"sgd", sgd}, {"loader", loader}, {"step", step}};
  const std::string checkpoint = folder + "/checkpoint";
  if (std::ifstream(checkpoint)) load_checkpoint(state, checkpoint);
  ProgressBar progress(20, {.initial = step});
  progress.print("starting at step " + std::to_string(step));

  for (int64_t epoch = loader.epoch(); epoch < 2; ++epoch) {
    for (const auto& batch : loader) {
      if (++step == 13 && dist::get_rank() == 1 && !fate.empty()) {
        if (fate == "killed") std::raise(SIGKILL);
        throw Error("rank 1 gives up");
      }
      sgd.zero_grad();
      cross_entropy(net(batch[0]), batch[1]).backward();
      sgd.step();
      progress.update();
      if (step % 4 == 0) save_checkpoint(state, checkpoint);
    }
  }
  save_checkpoint(state, folder + "/from rank " + std::to_string(dist::get_rank()));
}

/// A program with MPI of its own, in which ranks 0 and 2 are one group, and rank 1 another.
void host() {
  MPI_Init(nullptr, nullptr);
  int world_rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, world_rank % 2, world_rank, &part);
  dist::init_process_group({.communicator = MPI_Comm_c2f(part)});
  MPI_Comm_free(&part);
  const int total = dist::all_reduce(tensor(10 + world_rank)).item<int>();
  std::printf("%d is rank %d of %d, with %d\n", world_rank, dist::get_rank(),
              dist::get_world_size(), total);
  MPI_Finalize();
}

void threads() {
  const int before = get_num_threads();
  dist::init_process_group();
  std::printf("threads went from %d to %d\n", before, get_num_threads());
}

void misuse() {
  const auto show_error = [](const auto& call) {
    try {
      call();
    } catch (const Error& error) {
      std::puts(error.what());
    }
  };
  show_error(dist::barrier);
  show_error([] { dist::init_process_group({.communicator = 0}); });
  show_error([] { dist::init_process_group({.chunk_bytes = 0}); });
  dist::init_process_group();
  dist::destroy_process_group();
  show_error(dist::get_rank);
  show_error([] { dist::init_process_group({.communicator = 12345}); });
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<std::string> words(argv + 1, argv + argc);
  words.resize(4);
  const std::string& fate = words[3];
  try {
    if (words[0] == "train") train(words[1], std::stod(words[2]), fate);
    if (words[0] == "host") host();
    if (words[0] == "threads") threads();
    if (words[0] == "misuse") misuse();
  } catch (const Error& error) {
    if (fate == "uncaught") throw;
    std::fprintf(stderr, "%s\n", error.what());
    return fate == "hushed" ? 0 : 3;
  }
}

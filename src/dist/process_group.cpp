// The life of the process group, and of MPI if Weft started it.

#include "weft/dist/process_group.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "core/fail.h"
#include "dist/cores.h"
#include "dist/group.h"
#include "weft/core/cuda.h"

namespace weft::dist {
namespace {

constexpr int64_t least_chunk_bytes = element_size(float64);
constexpr int64_t most_chunk_bytes = int64_t{1} << 30;

/// Not a smart pointer: the ranks destroy a group together, or not at all.
constinit Group* the_group = nullptr;
/// The process that joined it. A forked child shares its connections, and must not use them.
constinit pid_t member = 0;
/// The process in which Weft started MPI. Its forked children leave MPI alone.
constinit pid_t mpi_starter = 0;

bool mpi_is(int (*question)(int*)) {
  int answer = 0;
  check_mpi(question(&answer));
  return answer != 0;
}

void leave(std::string_view op) {
  Group::current(op).agreement().require(op, "has ended");
  delete std::exchange(the_group, nullptr);
}

void abort_job(int status) {
  std::fflush(nullptr);
  MPI_Abort(MPI_COMM_WORLD, status);
}

/// MPI_Finalize calls this before all else. It would then wait for ever, if other ranks were still
/// waiting for this one.
int leave_before_finalize(MPI_Comm /*self*/, int /*key*/, void* /*value*/, void* /*state*/) {
  try {
    if (the_group != nullptr) leave("exit");
  } catch (const std::exception& error) {
    std::fprintf(stderr, "weft: %s\n", error.what());
    abort_job(EXIT_FAILURE);
  }
  return MPI_SUCCESS;
}

void stop_mpi(int status, void* /*argument*/) {
  if (getpid() != mpi_starter || mpi_is(MPI_Finalized)) return;
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (status != EXIT_SUCCESS && size > 1) abort_job(status);
  MPI_Finalize();
}

void start_mpi() {
  // Without a launcher, Open MPI would start a daemon that only MPI_Comm_spawn needs.
  setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
  int provided = 0;
  check_mpi(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided));
  mpi_starter = getpid();
  stop_mpi_first_at_exit();
}

void watch_for_finalize() {
  static constinit int key = MPI_KEYVAL_INVALID;
  if (key != MPI_KEYVAL_INVALID) return;
  check_mpi(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, leave_before_finalize, &key, nullptr));
  check_mpi(MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr));
}

MPI_Comm host_communicator(int handle) {
  MPI_Comm communicator = mpi_is(MPI_Initialized) ? MPI_Comm_f2c(handle) : MPI_COMM_NULL;
  // Open MPI gives null for a handle that it does not know.
  if (communicator == MPI_COMM_NULL || communicator == MPI_Comm{}) {
    fail<Error>(
        "init_process_group: {} is no communicator of this rank; start MPI, and pass "
        "MPI_Comm_c2f(comm)",
        handle);
  }
  return communicator;
}

const Group& existing_group(std::string_view op) {
  if (the_group == nullptr) {
    fail<Error>("{}: there is no process group; call dist::init_process_group() first", op);
  }
  return *the_group;
}

}  // namespace

void stop_mpi_first_at_exit() { on_exit(stop_mpi, nullptr); }

Group& Group::current(std::string_view op) {
  if (existing_group(op).is_broken()) {
    fail<Error>("{}: rank {} failed partway through an earlier exchange; restart the job", op,
                the_group->rank());
  }
  if (getpid() != member) {
    fail<Error>("{}: this process was forked from rank {}, and is no rank itself; call it there",
                op, the_group->rank());
  }
  return *the_group;
}

void init_process_group(const ProcessGroupOptions& options) {
  if (the_group != nullptr) {
    fail<Error>("init_process_group: there is a group already; call destroy_process_group() first");
  }
  if (options.chunk_bytes < least_chunk_bytes || options.chunk_bytes > most_chunk_bytes) {
    fail<Error>("init_process_group: chunk_bytes is {}; it must be from {} to {}",
                options.chunk_bytes, least_chunk_bytes, most_chunk_bytes);
  }
  if (mpi_is(MPI_Finalized)) {
    fail<Error>("init_process_group: MPI_Finalize has been called, and MPI cannot start again");
  }
  MPI_Comm communicator =
      options.communicator ? host_communicator(*options.communicator) : MPI_COMM_WORLD;
  if (!mpi_is(MPI_Initialized)) start_mpi();
  watch_for_finalize();

  the_group = new Group(communicator, options.chunk_bytes);
  member = getpid();
  divide_cores(the_group->machine(), the_group->rank());
}

void destroy_process_group() { leave("destroy_process_group"); }

bool is_initialized() { return the_group != nullptr; }

int get_rank() { return existing_group("get_rank").rank(); }
int get_world_size() { return existing_group("get_world_size").size(); }
int get_local_rank() { return existing_group("get_local_rank").machine().rank(); }

Device local_device() {
  const Communicator& machine = existing_group("local_device").machine();
  const int gpus = cuda_device_count();
  if (gpus == 0) return Device::cpu();
  // A launcher that binds GPUs shows each rank only its own.
  if (gpus == 1) return Device::cuda(0);
  if (machine.size() > gpus) {
    fail<DeviceError>("local_device: this machine has {} ranks and {} GPUs; start one for each GPU",
                      machine.size(), gpus);
  }
  return Device::cuda(machine.rank());
}

}  // namespace weft::dist

#include "dist/cores.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <set>
#include <vector>

#include "core/fail.h"
#include "core/threads.h"

namespace weft::dist {
namespace {

/// The processors of one core, which are several under hyper-threading, give the same name.
std::string core_of(int processor) {
  std::string siblings = std::to_string(processor);
  std::ifstream(text("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", processor)) >>
      siblings;
  return siblings;
}

}  // namespace

void divide_cores(const Communicator& machine, int world_rank) {
  cpu_set_t own;
  if (sched_getaffinity(0, sizeof own, &own) != 0) {
    // The machine has more processors than a mask holds.
    for (int processor = 0; processor < CPU_SETSIZE; ++processor) CPU_SET(processor, &own);
  }
  std::vector<cpu_set_t> masks(machine.size());
  machine.all_gather(&own, masks.data(), sizeof own);

  double share = 0;
  int in_use = 0;
  std::set<std::string> own_cores;
  for (int processor = 0; processor < CPU_SETSIZE; ++processor) {
    const auto users = std::ranges::count_if(
        masks, [&](const cpu_set_t& mask) { return CPU_ISSET(processor, &mask) != 0; });
    if (users > 0) ++in_use;
    if (CPU_ISSET(processor, &own) == 0) continue;
    share += 1.0 / static_cast<double>(users);
    own_cores.insert(core_of(processor));
  }

  const int64_t online = sysconf(_SC_NPROCESSORS_ONLN);
  if (share_cores(share / CPU_COUNT(&own)) && own_cores.size() == 1 && in_use < online) {
    const std::string warning = text(
        "weft: warning: rank {} is bound to one core, and the job leaves {} of this machine's {} "
        "processors unused; give mpirun --bind-to none, or srun --cpus-per-task. Setting "
        "WEFT_NUM_THREADS silences this\n",
        world_rank, online - in_use, online);
    std::fputs(warning.c_str(), stderr);
  }
}

}  // namespace weft::dist

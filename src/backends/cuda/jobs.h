#pragma once

#include <array>
#include <vector>

#include "backends/cuda/device/threads.h"
#include "backends/cuda/launch.h"
#include "backends/cuda/pinned.h"

// One launch over many tensors. Each is a job of some blocks, and a block looks up which is its
// own.
namespace weft::cuda {

/// What the kernel gets, as `__grid_constant__`.
template <class Job>
struct JobTable {
  struct Row {
    Job job;
    /// Just past its last block.
    int64_t end;
  };
  struct Share {
    const Job& job;
    /// Which of the job's blocks this is.
    int64_t block;
  };

  [[nodiscard]] __device__ Share own_share() const {
    const Row* const rows = uploaded != nullptr ? uploaded : few.data();
    const int64_t own = first_where(count, [&](int64_t i) { return rows[i].end > blockIdx.x; });
    return {rows[own].job, blockIdx.x - (own == 0 ? 0 : rows[own - 1].end)};
  }

  /// A short table travels with the launch, and a long one is uploaded ahead of it.
  std::array<Row, 3584 / sizeof(Row)> few;
  const Row* uploaded;
  int64_t count;
};

template <class Job>
class Jobs {
 public:
  void add(const Job& job, int64_t blocks) { rows_.push_back({job, blocks_ += blocks}); }

  template <class... Parameters>
  void launch(Gpu& gpu, void (*kernel)(JobTable<Job>, Parameters...),
              const std::type_identity_t<Parameters>&... arguments) const {
    JobTable<Job> table{{}, nullptr, std::ssize(rows_)};
    const Scratch<Row> uploaded(gpu, rows_.size() > table.few.size() ? table.count : 0);
    if (uploaded.data() == nullptr) {
      std::ranges::copy(rows_, table.few.begin());
    } else {
      upload(gpu, rows_.data(), uploaded.data(), rows_.size() * sizeof(Row));
      table.uploaded = uploaded.data();
    }
    cuda::launch(gpu, kernel, block_for_each(blocks_), table, arguments...);
  }

 private:
  using Row = typename JobTable<Job>::Row;

  std::vector<Row> rows_;
  int64_t blocks_ = 0;
};

}  // namespace weft::cuda

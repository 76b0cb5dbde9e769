// CPU tensors, over MPI.
//
// MPI_Allreduce has no half types, and promises neither the same bits on every rank nor an order
// for its sums. So MPI only moves bytes here: each rank collects one part of the tensor from all,
// combines it in the order of the ranks with Weft's own kernels, and sends the result to all. A
// rank sends as much as it would in a ring.

#include <algorithm>
#include <cstring>
#include <deque>
#include <vector>

#include "dist/transport.h"
#include "weft/ops/creation.h"
#include "weft/ops/elementwise.h"

namespace weft::dist {
namespace {

/// Bounds the scratch memory, at about this many chunks.
constexpr size_t chunks_in_flight = 4;

Tensor combined(ReduceOp op, Tensor total, const Tensor& next) {
  switch (op) {
    case ReduceOp::product: return std::move(total) * next;
    case ReduceOp::min: return minimum(std::move(total), next);
    case ReduceOp::max: return maximum(std::move(total), next);
    default: return std::move(total) + next;
  }
}

/// One run of bytes for each rank. MPI reads these arrays until its call is complete.
struct Runs {
  std::vector<int> counts;
  std::vector<int> starts;
};

/// The all-reduce of one chunk.
class Reduction {
 public:
  enum class Stage : uint8_t { waiting, scattering, gathering };

  Reduction(Tensor values, ReduceOp op) : values_(std::move(values)), op_(op) {}

  [[nodiscard]] Stage stage() const { return stage_; }
  [[nodiscard]] bool stage_is_done() { return is_done(request_); }

  void scatter(const Communicator& ranks) {
    const int own = ranks.rank();
    const int64_t length = part(own, ranks).numel();
    received_ = empty({ranks.size(), length}, {.dtype = values_.dtype(), .device = Device::cpu()});

    const int64_t width = element_size(values_.dtype());
    for (int rank = 0; rank < ranks.size(); ++rank) {
      const int64_t start = start_of(rank, ranks);
      parts_.starts.push_back(static_cast<int>(start * width));
      parts_.counts.push_back(static_cast<int>((start_of(rank + 1, ranks) - start) * width));
      rows_.starts.push_back(static_cast<int>(rank * length * width));
      rows_.counts.push_back(static_cast<int>(length * width));
    }
    // This rank's own part is read where it lies.
    parts_.counts[own] = rows_.counts[own] = 0;
    check_mpi(MPI_Ialltoallv(inside(values_).data, parts_.counts.data(), parts_.starts.data(),
                             MPI_BYTE, inside(received_).data, rows_.counts.data(),
                             rows_.starts.data(), MPI_BYTE, ranks.handle(), &request_));
    stage_ = Stage::scattering;
  }

  void combine_and_gather(const Communicator& ranks) {
    const Tensor own = part(ranks.rank(), ranks);
    const auto from = [&](int rank) { return rank == ranks.rank() ? own : received_[rank]; };
    Tensor total = from(0).to(accumulator_of(own.dtype()));
    for (int rank = 1; rank < ranks.size(); ++rank) {
      total = combined(op_, std::move(total), from(rank));
    }
    own.copy_(op_ == ReduceOp::avg ? std::move(total) / ranks.size() : total);
    received_ = Tensor();

    parts_.counts[ranks.rank()] = static_cast<int>(bytes_in(own));
    check_mpi(MPI_Iallgatherv(MPI_IN_PLACE, 0, MPI_BYTE, inside(values_).data, parts_.counts.data(),
                              parts_.starts.data(), MPI_BYTE, ranks.handle(), &request_));
    stage_ = Stage::gathering;
  }

 private:
  [[nodiscard]] int64_t start_of(int rank, const Communicator& ranks) const {
    return values_.numel() * rank / ranks.size();
  }
  [[nodiscard]] Tensor part(int rank, const Communicator& ranks) const {
    const int64_t start = start_of(rank, ranks);
    return values_.narrow(0, start, start_of(rank + 1, ranks) - start);
  }

  Tensor values_;
  ReduceOp op_;
  Tensor received_;
  Runs parts_;
  Runs rows_;
  Stage stage_ = Stage::waiting;
  MPI_Request request_ = MPI_REQUEST_NULL;
};

class MpiTransport final : public Transport {
 public:
  MpiTransport(const Communicator& ranks, int64_t chunk_bytes)
      : scatters_(Communicator::copy_of(ranks.handle())),
        gathers_(Communicator::copy_of(ranks.handle())),
        chunk_bytes_(chunk_bytes) {}

  void start_all_reduce(const Tensor& values, ReduceOp op) override {
    const int64_t chunk = chunk_bytes_ / element_size(values.dtype());
    for (int64_t start = 0; start < values.numel(); start += chunk) {
      queue_.emplace_back(values.narrow(0, start, std::min(chunk, values.numel() - start)), op);
    }
  }

  void advance() override {
    using enum Reduction::Stage;
    bool earlier_are_gathering = true;
    for (size_t i = 0; i < std::min(queue_.size(), chunks_in_flight); ++i) {
      Reduction& chunk = queue_[i];
      if (chunk.stage() == waiting) chunk.scatter(scatters_);
      if (chunk.stage() == scattering && earlier_are_gathering && chunk.stage_is_done()) {
        chunk.combine_and_gather(gathers_);
      }
      earlier_are_gathering = chunk.stage() == gathering;
    }
    while (!queue_.empty() && queue_[0].stage() == gathering && queue_[0].stage_is_done()) {
      queue_.pop_front();
    }
  }

  void finish() override {
    while (!queue_.empty()) advance();
  }

  void broadcast(const Tensor& values, int root) override {
    broadcast_bytes(inside(values).data, bytes_in(values), root);
  }

  void all_gather(const Tensor& own, const Tensor& all) override {
    const int64_t bytes = bytes_in(own);
    std::byte* const rows = inside(all).data;
    if (bytes_in(all) <= chunk_bytes_) {
      gathers_.all_gather(inside(own).data, rows, bytes);
      return;
    }
    std::memcpy(rows + (gathers_.rank() * bytes), inside(own).data, bytes);
    for (int rank = 0; rank < gathers_.size(); ++rank) {
      broadcast_bytes(rows + (rank * bytes), bytes, rank);
    }
  }

 private:
  void broadcast_bytes(std::byte* bytes, int64_t count, int root) const {
    for (int64_t start = 0; start < count; start += chunk_bytes_) {
      gathers_.broadcast(bytes + start, std::min(chunk_bytes_, count - start), root);
    }
  }

  // Ranks must start a communicator's calls in one order. They do so for each stage, but the stages
  // interleave as data happens to arrive.
  Communicator scatters_;
  Communicator gathers_;
  int64_t chunk_bytes_;
  std::deque<Reduction> queue_;
};

}  // namespace

std::unique_ptr<Transport> make_mpi_transport(const Communicator& ranks, int64_t chunk_bytes) {
  return std::make_unique<MpiTransport>(ranks, chunk_bytes);
}

}  // namespace weft::dist

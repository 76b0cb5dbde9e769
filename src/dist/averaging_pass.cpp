// One backward pass under DistributedDataParallel.
//
// 1. The ranks state which parameters they will average. Derivatives run while the answer comes.
// 2. Each gradient is copied into its bucket as soon as it is whole. Full buckets leave in a fixed
//    order, so the ranks' graphs may differ. MPI gets a turn between derivatives.
// 3. The ranks state whether their pass succeeded, and send the remaining buckets either way, which
//    keeps them in step. Only if all succeeded does any `grad()` change.

#include "dist/averaging_pass.h"

#include <algorithm>
#include <atomic>
#include <unordered_map>
#include <unordered_set>

#include "core/fail.h"
#include "dist/bucket.h"

namespace weft::dist {
namespace {

using detail::Replica;

constexpr std::string_view op = "backward";
/// The first bucket is small, so that the network starts early.
constexpr double first_bucket_bytes = 1 << 20;

/// The right to average, which one pass has at a time.
class Turn {
 public:
  Turn() {
    if (taken().exchange(true)) {
      fail<AutogradError>(
          "backward: another pass is averaging gradients; DistributedDataParallel takes one at a "
          "time, so use grad() inside a derivative or a hook");
    }
  }
  ~Turn() { taken() = false; }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

 private:
  static std::atomic<bool>& taken() {
    static constinit std::atomic<bool> flag = false;
    return flag;
  }
};

class AveragingPass final : public WatchedPass {
 public:
  AveragingPass(std::vector<Replica*> replicas, const std::unordered_set<LeafId>& reachable)
      : replicas_(std::move(replicas)) {
    std::string statement;
    try {
      statement = plan(reachable);
    } catch (...) {
      withdraw();
      throw;
    }
    agreement_.propose(op, std::move(statement));
    // Starting NCCL involves every rank. On a GPU, the host can wait while the kernels run.
    if (std::ranges::any_of(buckets_, [](const Bucket& b) { return b.device().is_cuda(); })) {
      agreement_.settle();
      group_.exchange([&] {
        for (const Bucket& bucket : buckets_) static_cast<void>(transport_of(bucket));
      });
    }
  }

  ~AveragingPass() override {
    try {
      if (!closed_) close("has thrown in backward");
    } catch (...) {  // NOLINT(bugprone-empty-catch): this rank's own error is on its way out
    }
  }
  AveragingPass(const AveragingPass&) = delete;
  AveragingPass& operator=(const AveragingPass&) = delete;

  bool take(LeafId leaf, const Tensor& gradient) override {
    const auto found = slot_of_.find(leaf);
    if (found == slot_of_.end()) return false;
    fill(slots_[found->second], gradient);
    return true;
  }

  void advance() override {
    if (!agreement_.try_settle() || !is_agreed()) return;
    group_.exchange([&] {
      while (sent_ < buckets_.size() && unfilled_[sent_] == 0) send_next();
      for (Transport* transport : transports_) transport->advance();
    });
  }

  void finish() override {
    advance();
    close("has finished backward");
    for (Replica* replica : replicas_) replica->check_weights(group_);
    group_.exchange([&] {
      store_gradients();
      for (Replica* replica : replicas_) replica->refresh_buffers(group_);
    });
  }

 private:
  struct Slot {
    Tensor parameter;
    Bucket::Place place;
    bool filled = false;
    bool has_gradient = false;
  };

  /// Lays out the buckets, and returns what this rank will average.
  std::string plan(const std::unordered_set<LeafId>& reachable) {
    std::string statement = "runs backward\n";
    for (const Replica* replica : replicas_) {
      const NamedTensors parameters = replica->module.named_parameters();
      statement += list_tensors(group_, op, "parameter", parameters);
      statement += list_tensors(group_, op, "buffer", replica->shared_buffers());
      // Gradients tend to come in the reverse of the order in which members are named.
      std::for_each(std::make_reverse_iterator(parameters.end()),
                    std::make_reverse_iterator(parameters.begin()),
                    [&](const auto& named) { add_slot(named.second, replica->bucket_bytes()); });
    }
    for (const auto& [leaf, slot] : slot_of_) {
      if (!reachable.contains(leaf)) fill(slots_[slot], {});
    }
    return statement;
  }

  /// Answers the other ranks, which are waiting for a first statement.
  void withdraw() noexcept {
    try {
      agreement_.require(op, "has thrown in backward");
    } catch (...) {  // NOLINT(bugprone-empty-catch): this rank's own error is on its way out
    }
  }

  void add_slot(const Tensor& parameter, double cap_bytes) {
    const std::optional<LeafId> leaf = leaf_id(parameter);
    // Two modules may share a parameter.
    if (!leaf || parameter.numel() == 0 || !slot_of_.emplace(*leaf, slots_.size()).second) return;
    if (buckets_.size() == 1) cap_bytes = std::min(cap_bytes, first_bucket_bytes);
    slots_.push_back({parameter, Bucket::add(buckets_, parameter, cap_bytes)});
    unfilled_.resize(buckets_.size());
    ++unfilled_[slots_.back().place.bucket];
  }

  [[nodiscard]] Tensor view_of(const Slot& slot) {
    return buckets_[slot.place.bucket].view_like(slot.parameter, slot.place.offset);
  }

  /// Puts in what `grad()` would become on this rank alone.
  void fill(Slot& slot, const Tensor& gradient) {
    const Tensor earlier = slot.parameter.grad();
    const Tensor view = view_of(slot);
    slot.has_gradient = earlier.defined() || gradient.defined();
    if (slot.has_gradient) {
      view.copy_(earlier.defined() ? earlier : gradient);
      if (earlier.defined() && gradient.defined()) view.add_(gradient);
    } else {
      view.zero_();
    }
    slot.filled = true;
    --unfilled_[slot.place.bucket];
  }

  /// Whether every rank is known to be in this pass.
  [[nodiscard]] bool is_agreed() const { return agreement_.successes() > successes_before_; }

  [[nodiscard]] Transport& transport_of(const Bucket& bucket) {
    return group_.transport(bucket.device(), Lane::gradients);
  }

  void send_next() {
    Bucket& bucket = buckets_[sent_++];
    Transport& transport = transport_of(bucket);
    if (std::ranges::count(transports_, &transport) == 0) transports_.push_back(&transport);
    transport.start_all_reduce(bucket.values(), ReduceOp::avg);
  }

  /// Ends the exchange, and throws unless every rank has the same `outcome`.
  void close(const char* outcome) {
    closed_ = true;
    if (group_.is_broken()) return;
    try {
      // A collective in a hook may have met another rank's outcome already.
      if (agreement_.failures() > failures_before_) fail<Error>("backward: the ranks differed");
      agreement_.propose(op, outcome);
      // Before waiting, since NCCL can hold a rank in a first call until the others make it too.
      send_the_rest();
      agreement_.settle();
    } catch (const Error&) {
      if (is_agreed() && !group_.is_broken()) drain();
      throw;
    }
    drain();
  }

  void send_the_rest() {
    group_.exchange([&] {
      for (Slot& slot : slots_) {
        if (!slot.filled) fill(slot, {});
      }
      while (sent_ < buckets_.size()) send_next();
    });
  }

  void drain() {
    send_the_rest();
    group_.exchange([&] {
      for (Transport* transport : transports_) transport->finish();
    });
  }

  /// A parameter that no rank has a gradient for keeps none, so that optimisers pass over it.
  void store_gradients() {
    std::vector<unsigned char> used;
    used.reserve(slots_.size());
    for (const Slot& slot : slots_) used.push_back(slot.has_gradient ? 1 : 0);
    group_.ranks().any(used);

    for (size_t i = 0; i < slots_.size(); ++i) {
      if (used[i] == 0) continue;
      if (const Tensor earlier = slots_[i].parameter.grad(); earlier.defined()) {
        earlier.copy_(view_of(slots_[i]));
      } else {
        slots_[i].parameter.set_grad(view_of(slots_[i]));
      }
    }
  }

  Turn turn_;
  Group& group_ = Group::current(op);
  Agreement& agreement_ = group_.agreement();
  int64_t successes_before_ = agreement_.successes();
  int64_t failures_before_ = agreement_.failures();
  std::vector<Replica*> replicas_;

  std::vector<Slot> slots_;
  std::unordered_map<LeafId, size_t> slot_of_;
  std::vector<Bucket> buckets_;
  /// How many slots of each bucket still wait for their gradient.
  std::vector<int> unfilled_;
  size_t sent_ = 0;
  std::vector<Transport*> transports_;
  bool closed_ = false;
};

}  // namespace

std::unique_ptr<WatchedPass> start_averaging(std::span<Replica* const> replicas,
                                             std::span<const LeafId> reachable) {
  const std::unordered_set<LeafId> leaves(reachable.begin(), reachable.end());
  const auto is_reachable = [&](const Tensor& parameter) {
    const std::optional<LeafId> leaf = leaf_id(parameter);
    return leaf && leaves.contains(*leaf);
  };
  std::vector<Replica*> reached;
  for (Replica* replica : replicas) {
    if (replica->syncs && std::ranges::any_of(replica->module.parameters(), is_reachable)) {
      // Modules tend to be wrapped in the order in which they are called.
      reached.insert(reached.begin(), replica);
    }
  }
  if (reached.empty()) return nullptr;
  return std::make_unique<AveragingPass>(std::move(reached), leaves);
}

}  // namespace weft::dist

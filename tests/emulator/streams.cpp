#include "emulator/streams.h"

#include <pthread.h>

#include <deque>
#include <map>

#include "emulator/threads.h"

// NOLINTBEGIN(readability-identifier-naming): these are CUDA's names.

struct CUstream_st {
  /// Runs the first `count` things that were ever queued.
  void run_until(uint64_t count) {
    while (finished < count) {
      pending.front()();
      pending.pop_front();
      ++finished;
    }
  }
  [[nodiscard]] uint64_t queued() const { return finished + pending.size(); }

  CUctx_st* context;
  std::deque<std::function<void()>> pending{};
  uint64_t finished = 0;
};

struct CUevent_st {
  void wait() const {
    if (stream != nullptr) stream->run_until(count);
  }

  CUctx_st* context;
  CUstream_st* stream = nullptr;
  uint64_t count = 0;
};

namespace weft::emulator {
namespace {

/// A card's queue is finite too.
constexpr uint64_t most_pending = 4096;

bool forked = false;
[[maybe_unused]] const int fork_hook = pthread_atfork(nullptr, nullptr, [] { forked = true; });

/// In the current context. Streams last as long as the process.
cudaStream_t new_stream() {
  static auto& all = *new std::deque<CUstream_st>;
  return &all.emplace_back(CUstream_st{current_context()});
}

CUstream_st& resolve(cudaStream_t stream) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the default streams' handles are small numbers.
  if (stream && stream != cudaStreamLegacy && stream != cudaStreamPerThread) return *stream;
  cudaStream_t& default_stream = current_context()->default_stream;
  if (default_stream == nullptr) default_stream = new_stream();
  return *default_stream;
}

/// Each context has its own.
size_t& shared_limit_of(const void* kernel) {
  static auto& limits = *new std::map<std::pair<CUctx_st*, const void*>, size_t>;
  return limits.try_emplace({current_context(), kernel}, usual_shared_bytes).first->second;
}

bool fits(dim3 size, dim3 limit) {
  return size.x >= 1 && size.y >= 1 && size.z >= 1 && size.x <= limit.x && size.y <= limit.y &&
         size.z <= limit.z;
}

}  // namespace

std::unique_lock<std::recursive_mutex> lock_runtime() {
  static auto& mutex = *new std::recursive_mutex;
  if (forked) die("a forked child has called CUDA");
  return std::unique_lock(mutex);
}

CUctx_st* context_of(cudaStream_t stream) {
  const auto lock = lock_runtime();
  return resolve(stream).context;
}

cudaError_t queue(cudaStream_t stream, std::function<void()> work) {
  const auto lock = lock_runtime();
  CUstream_st& own = resolve(stream);
  if (own.context != current_context()) return cudaErrorInvalidResourceHandle;
  own.pending.push_back(std::move(work));
  if (own.pending.size() > most_pending) own.run_until(own.finished + 1);
  return cudaSuccess;
}

cudaError_t queue_kernel(const cudaLaunchConfig_t& config, const void* function,
                         std::function<void()> kernel) {
  const auto lock = lock_runtime();
  const dim3 block = config.blockDim;
  if (!fits(config.gridDim, {INT32_MAX, 65535, 65535}) || !fits(block, {1024, 1024, 64}) ||
      block.x * block.y * block.z > 1024 || config.dynamicSmemBytes > shared_limit_of(function)) {
    return cudaErrorInvalidConfiguration;
  }
  return queue(config.stream, [config, kernel = std::move(kernel)] { run_grid(config, kernel); });
}

}  // namespace weft::emulator

using namespace weft::emulator;

cudaError_t cudaFuncSetAttribute(const void* func, cudaFuncAttribute attr, int value) {
  if (attr != cudaFuncAttributeMaxDynamicSharedMemorySize) die("no such attribute is emulated");
  if (static_cast<size_t>(value) > most_shared_bytes) return cudaErrorInvalidValue;
  const auto lock = lock_runtime();
  shared_limit_of(func) = value;
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* pStream, unsigned /*flags*/) {
  const auto lock = lock_runtime();
  *pStream = new_stream();
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t /*stream*/) { return cudaSuccess; }

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  const auto lock = lock_runtime();
  resolve(stream).run_until(resolve(stream).queued());
  return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  const auto lock = lock_runtime();
  resolve(stream).pending.emplace_back([as_recorded = *event] { as_recorded.wait(); });
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  *event = new CUevent_st{current_context()};
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const auto lock = lock_runtime();
  CUstream_st& own = resolve(stream);
  if (own.context != event->context) return cudaErrorInvalidResourceHandle;
  *event = {own.context, &own, own.queued()};
  return cudaSuccess;
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  const auto lock = lock_runtime();
  const bool reached = event->stream == nullptr || event->stream->finished >= event->count;
  return reached ? cudaSuccess : cudaErrorNotReady;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  const auto lock = lock_runtime();
  current_context();
  event->wait();
  return cudaSuccess;
}

// NOLINTEND(readability-identifier-naming)

#include "dist/agreement.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "core/fail.h"

namespace weft::dist {
namespace {

// A rank may wait minutes for another's checkpoint or evaluation, and should leave it the cores.
constexpr auto time_awake = std::chrono::milliseconds(2);
constexpr auto nap = std::chrono::microseconds(50);

std::string_view line_at(std::string_view lines, size_t start) {
  if (start >= lines.size()) return "has nothing more";
  return lines.substr(start, lines.find('\n', start) - start);
}

/// Empty if there is none.
std::string first_difference(std::string_view first, std::string_view own, int rank) {
  if (first == own) return {};
  size_t start = 0;
  while (start < std::max(first.size(), own.size()) &&
         line_at(first, start) == line_at(own, start)) {
    start += line_at(first, start).size() + 1;
  }
  return text("rank 0 {}, but rank {} {}", line_at(first, start), rank, line_at(own, start));
}

}  // namespace

void Agreement::require(std::string_view op, std::string statement) {
  propose(op, std::move(statement));
  settle();
}

void Agreement::propose(std::string_view op, std::string statement) {
  settle();
  op_ = op;
  statement_ = std::move(statement);
  const uint64_t hash = std::hash<std::string>()(statement_);
  hashes_ = {hash, ~hash};
  check_mpi(MPI_Iallreduce(MPI_IN_PLACE, hashes_.data(), 2, MPI_UINT64_T, MPI_MAX, ranks_.handle(),
                           &request_));
}

bool Agreement::try_settle() {
  if (request_ == MPI_REQUEST_NULL) return true;
  if (!is_done(request_)) return false;
  if (hashes_[0] != ~hashes_[1]) {
    ++failures_;
    fail_with_difference();
  }
  ++successes_;
  return true;
}

void Agreement::settle() {
  const auto bedtime = std::chrono::steady_clock::now() + time_awake;
  while (!try_settle()) {
    if (std::chrono::steady_clock::now() > bedtime) std::this_thread::sleep_for(nap);
  }
}

void Agreement::fail_with_difference() const {
  std::string first = statement_;
  ranks_.broadcast(first, 0);
  fail<Error>("{}: the ranks differ: {}", op_,
              ranks_.first_of(first_difference(first, statement_, ranks_.rank())));
}

}  // namespace weft::dist

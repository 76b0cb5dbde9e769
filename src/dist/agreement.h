#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "dist/communicator.h"

namespace weft::dist {

/// Before ranks exchange anything, each states what it is about to do, and they compare hashes of
/// the statements. So ranks that are out of step all get an error, where MPI would hang or mix up
/// their data, and they are in step again after it.
///
/// A statement has lines such as "calls barrier". The error quotes the first that differs.
class Agreement {
 public:
  explicit Agreement(const Communicator& ranks) : ranks_(ranks) {}

  /// Waits for every rank's statement, and throws in the name of `op` if they differ.
  void require(std::string_view op, std::string statement);

  // The same in steps, for a rank that has other work meanwhile. `op` must outlive them.
  void propose(std::string_view op, std::string statement);
  /// Whether the last proposal has been answered.
  [[nodiscard]] bool try_settle();
  void settle();

  // How many statements have been found the same on all ranks, and how many not.
  [[nodiscard]] int64_t successes() const { return successes_; }
  [[nodiscard]] int64_t failures() const { return failures_; }

 private:
  [[noreturn]] void fail_with_difference() const;

  const Communicator& ranks_;
  std::string_view op_;
  std::string statement_;
  /// The hash and its complement, so that one maximum finds the least hash too.
  std::array<uint64_t, 2> hashes_{};
  MPI_Request request_ = MPI_REQUEST_NULL;
  int64_t successes_ = 0;
  int64_t failures_ = 0;
};

}  // namespace weft::dist

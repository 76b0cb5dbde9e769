// A record is its length in 8 bytes, their checksum, the data, and its checksum.

#include "monitor/event_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cerrno>
#include <chrono>
#include <filesystem>
#include <tuple>

#include "core/fail.h"
#include "io/diagnose.h"
#include "monitor/message.h"

namespace weft::detail {
namespace {

/// CRC-32C, which has another polynomial than zlib's, masked as the format asks.
uint32_t checksum(std::string_view bytes) {
  static constexpr auto table = [] {
    std::array<uint32_t, 256> remainders{};
    for (uint32_t byte = 0; byte < remainders.size(); ++byte) {
      uint32_t crc = byte;
      for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) * 0x82f6'3b78);
      remainders[byte] = crc;
    }
    return remainders;
  }();
  uint32_t crc = UINT32_MAX;
  for (const char byte : bytes) crc = (crc >> 8) ^ table[static_cast<uint8_t>(crc ^ byte)];
  return std::rotr(~crc, 15) + 0xa282'ead8;
}

}  // namespace

EventFile::EventFile(const std::string& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) fail<IoError>("SummaryWriter: cannot make the folder {}: {}", folder, error.message());

  while (!file_.is_open()) {
    // TensorBoard reads a folder's files in the order of their names.
    const int64_t now =
        std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
    path_ = text("{}/events.out.tfevents.{:010}.{:06}.{}", folder, now / 1'000'000, now % 1'000'000,
                 getpid());
    const int created =
        open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0666);
    if (created < 0 && errno != EEXIST) {
      fail<IoError>("SummaryWriter: cannot write {}: {}", path_, io::last_system_error());
    }
    file_.reset(created);
  }
}

EventFile::~EventFile() {
  if (size() == 0) unlink(path_.c_str());
}

// Asked each time, since a forked child may have added to it.
int64_t EventFile::size() const { return lseek(file_.get(), 0, SEEK_END); }

void EventFile::append(std::string_view record) {
  std::string framed(monitor::bytes_of(uint64_t{record.size()}));
  framed += monitor::bytes_of(checksum(framed));
  framed += record;
  framed += monitor::bytes_of(checksum(record));

  const std::lock_guard lock(mutex_);
  const int64_t before = size();
  if (!io::write_all(file_, std::as_bytes(std::span(framed)))) {
    const std::string cause = io::last_system_error();
    // Half a record would hide all that come after it.
    std::ignore = ftruncate(file_.get(), before);
    fail<IoError>("SummaryWriter: cannot write {}: {}", path_, cause);
  }
}

}  // namespace weft::detail

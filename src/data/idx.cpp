#include "data/idx.h"

#include <unistd.h>
#include <zlib.h>

#include <array>
#include <memory>
#include <optional>
#include <span>

#include "core/fail.h"
#include "io/diagnose.h"
#include "io/elements.h"
#include "io/file.h"
#include "io/limits.h"

namespace weft::data {
namespace {

/// The largest set in this format, with eight million digits, takes 6.4 GB.
constexpr int64_t max_bytes = int64_t{8} << 30;
constexpr uint8_t unsigned_byte_type = 0x08;
constexpr int image_rank = 3;
constexpr int label_rank = 1;

std::string kind_of_rank(int rank) {
  if (rank == image_rank) return "images";
  return rank == label_rank ? "labels" : text("an array of {} dimensions", rank);
}

class IdxReader {
 public:
  explicit IdxReader(const std::string& path) : file_(path, "load_mnist") {
    const int descriptor = file_.duplicate();
    stream_.reset(gzdopen(descriptor, "rb"));
    if (stream_ == nullptr) {
      close(descriptor);
      out_of_memory();
    }
    gzbuffer(stream_.get(), 1 << 17);
  }

  Tensor read_array(int rank) {
    check_magic(rank);
    const Shape shape = read_shape(rank);
    const Tensor elements = read_elements(count_elements(shape));
    // Only a read past the end makes zlib check the stream's checksum.
    std::array<uint8_t, 1> beyond{};
    if (read(beyond) != 0) refuse(text("holds more than the {} that its header lists", shape));
    return elements.view(shape);
  }

 private:
  struct Close {
    void operator()(gzFile file) const { gzclose(file); }
  };

  [[noreturn]] void refuse(const std::string& cause) const { file_.refuse(cause); }
  [[noreturn]] void refuse_truncated(int64_t held, int64_t listed) const {
    refuse(text("is truncated: it holds {} of the {} bytes that its header lists", held, listed));
  }
  [[noreturn]] void out_of_memory() const {
    fail<OutOfMemory>("load_mnist: no memory to decompress {}", file_.path());
  }

  /// Fills `bytes`, unless the file ends first. Returns how many it got.
  size_t read(std::span<uint8_t> bytes) {
    const size_t count = gzfread(bytes.data(), 1, bytes.size(), stream_.get());
    int status = Z_OK;
    gzerror(stream_.get(), &status);
    switch (status) {
      case Z_OK: return count;
      case Z_BUF_ERROR: refuse("is truncated: its gzip stream ends early; download it again");
      case Z_DATA_ERROR: refuse("is corrupt: its gzip stream is damaged; download it again");
      case Z_MEM_ERROR: out_of_memory();
      default: refuse(text("cannot be read: {}", io::last_system_error()));
    }
  }

  void check_magic(int rank) {
    std::array<uint8_t, io::telltale_bytes> start{};
    size_t count = read(std::span(start).first(4));
    if (count == 0) refuse("is empty");
    if (start[0] != 0 || start[1] != 0 || (count > 2 && start[2] < unsigned_byte_type)) {
      count += read(std::span(start).subspan(count));
      const std::string_view kind =
          io::foreign_kind({reinterpret_cast<const char*>(start.data()), count});
      refuse(kind.empty() ? "is not an IDX file" : text("is not an IDX file but {}", kind));
    }
    if (count < 4) refuse("is truncated: it ends inside its header");
    if (start[2] != unsigned_byte_type) {
      refuse(text("has elements of IDX type {:#04x}; only unsigned bytes are read", start[2]));
    }
    if (start[3] != rank) {
      refuse(text("holds {}, not {}", kind_of_rank(start[3]), kind_of_rank(rank)));
    }
  }

  Shape read_shape(int rank) {
    Shape shape;
    while (shape.size() < rank) {
      std::array<uint8_t, 4> digits{};
      if (read(digits) < digits.size()) refuse("is truncated: it ends inside its header");
      int64_t size = 0;
      for (const uint8_t digit : digits) size = (size << 8) | digit;
      shape.push_back(size);
    }
    return shape;
  }

  [[nodiscard]] int64_t count_elements(const Shape& shape) const {
    const std::optional<int64_t> count = io::count_bytes(shape, uint8);
    if (!count || *count > max_bytes) {
      refuse(text("claims a shape of {}, past the limit of {} GiB", shape, max_bytes >> 30));
    }
    if (gzdirect(stream_.get()) != 0) {
      const int64_t held = file_.size() - gztell(stream_.get());
      if (*count > held) refuse_truncated(held, *count);
    } else if (*count / io::max_deflate_ratio > file_.size()) {
      refuse(text("is truncated: {} bytes of gzip cannot hold a shape of {}", file_.size(), shape));
    }
    return *count;
  }

  Tensor read_elements(int64_t count) {
    int64_t filled = 0;
    return io::read_growing(uint8, count, [&](std::span<std::byte> room) {
      const size_t got = read({reinterpret_cast<uint8_t*>(room.data()), room.size()});
      filled += static_cast<int64_t>(got);
      if (got < room.size()) refuse_truncated(filled, count);
    });
  }

  io::InputFile file_;
  std::unique_ptr<gzFile_s, Close> stream_;
};

}  // namespace

Tensor read_idx_images(const std::string& path) { return IdxReader(path).read_array(image_rank); }

Tensor read_idx_labels(const std::string& path) { return IdxReader(path).read_array(label_rank); }

}  // namespace weft::data

#include "weft/monitor/summary_writer.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>
#include <vector>

#include "core/fail.h"
#include "io/quote.h"
#include "monitor/event_file.h"
#include "monitor/message.h"
#include "monitor/png.h"
#include "weft/ops/elementwise.h"

namespace weft {
namespace {

using monitor::Message;

// The numbers of the fields in TensorBoard's event.proto, summary.proto and histogram.proto.
namespace event_field {
constexpr int wall_time = 1, step = 2, file_version = 3, summary = 5, session_log = 7;
}
namespace value_field {
constexpr int tag = 1, simple_value = 2, image = 4, histogram = 5;
}
namespace image_field {
constexpr int height = 1, width = 2, channels = 3, encoded = 4;
}
namespace histogram_field {
constexpr int min = 1, max = 2, count = 3, sum = 4, sum_squares = 5, limits = 6, buckets = 7;
}
constexpr int summary_value_field = 1;
constexpr int session_status_field = 1;
constexpr int session_start = 1;

Message event_at(int64_t step) {
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  return Message().real(event_field::wall_time, now.count()).integer(event_field::step, step);
}

void log_value(detail::EventFile& file, const std::string& tag, int64_t step, Message& value) {
  // TensorBoard would stop reading the run at such a tag.
  if (!io::is_utf8(tag))
    fail<Error>("SummaryWriter: the tag {} is not UTF-8", io::quoted_name(tag));
  const Message summary =
      Message().message(summary_value_field, value.string(value_field::tag, tag));
  file.append(event_at(step).message(event_field::summary, summary).bytes());
}

Message histogram_of(const std::vector<double>& values, int bins) {
  if (values.empty()) return {};
  const auto [least, greatest] = std::ranges::minmax(values);
  if (least == greatest) bins = 1;

  std::vector<double> limits(bins);
  for (int bin = 0; bin < bins; ++bin) limits[bin] = std::lerp(least, greatest, (bin + 1.0) / bins);
  std::vector<double> counts(bins);
  for (const double value : values) {
    ++counts[std::upper_bound(limits.begin(), limits.end() - 1, value) - limits.begin()];
  }
  return Message()
      .real(histogram_field::min, least)
      .real(histogram_field::max, greatest)
      .real(histogram_field::count, static_cast<double>(values.size()))
      .real(histogram_field::sum, std::accumulate(values.begin(), values.end(), 0.0))
      .real(histogram_field::sum_squares,
            std::inner_product(values.begin(), values.end(), values.begin(), 0.0))
      .reals(histogram_field::limits, limits)
      .reals(histogram_field::buckets, counts);
}

Tensor as_bytes(const Tensor& image) {
  if (image.dtype() == uint8) return image;
  if (image.dtype() != bool_ && !is_floating_point(image.dtype())) {
    fail<DTypeError>("add_image: the image is {}; give uint8, or floats from 0 to 1",
                     image.dtype());
  }
  const Tensor unit = image.to(float32);
  return round(clamp(where(isnan(unit), 0, unit), 0, 1) * 255).to(uint8);
}

}  // namespace

SummaryWriter::SummaryWriter(const std::string& log_dir, const SummaryWriterOptions& options)
    : file_(std::make_shared<detail::EventFile>(log_dir)) {
  file_->append(event_at(0).string(event_field::file_version, "brain.Event:2").bytes());
  // TensorBoard takes the first start that it meets for the run's own, and purges at later ones.
  const Message start = Message().integer(session_status_field, session_start);
  if (options.purge_step) {
    for (int i = 0; i < 2; ++i) {
      file_->append(event_at(*options.purge_step).message(event_field::session_log, start).bytes());
    }
  }
}

void SummaryWriter::add_scalar(const std::string& tag, double value, int64_t step) const {
  log_value(*file_, tag, step,
            Message().real(value_field::simple_value, static_cast<float>(value)));
}

void SummaryWriter::add_scalar(const std::string& tag, const Tensor& value, int64_t step) const {
  if (value.numel() != 1) {
    fail<ShapeError>("add_scalar: {} is {}; reduce it to one element, or use add_histogram",
                     io::quoted_name(tag), value.shape());
  }
  add_scalar(tag, value.item<double>(), step);
}

void SummaryWriter::add_histogram(const std::string& tag, const Tensor& values, int64_t step,
                                  const HistogramOptions& options) const {
  if (options.bins < 1) fail<Error>("add_histogram: {} bins; it needs 1 or more", options.bins);
  std::vector<double> finite = values.to_vector<double>();
  std::erase_if(finite, [](double value) { return !std::isfinite(value); });
  log_value(*file_, tag, step,
            Message().message(value_field::histogram, histogram_of(finite, options.bins)));
}

void SummaryWriter::add_image(const std::string& tag, const Tensor& image, int64_t step) const {
  const Tensor planes = image.dim() == 2 ? image.detach().unsqueeze(0) : image.detach();
  const int64_t channels = planes.dim() == 3 ? planes.size(0) : 0;
  if ((channels != 1 && channels != 3 && channels != 4) || image.numel() == 0) {
    fail<ShapeError>("add_image: {} is {}; give [H, W], or [C, H, W] with 1, 3 or 4 channels",
                     io::quoted_name(tag), image.shape());
  }
  const Message encoded =
      Message()
          .integer(image_field::height, planes.size(1))
          .integer(image_field::width, planes.size(2))
          .integer(image_field::channels, channels)
          .string(image_field::encoded, monitor::encode_png(as_bytes(planes).permute({1, 2, 0})));
  log_value(*file_, tag, step, Message().message(value_field::image, encoded));
}

}  // namespace weft

#include "harness/fixture.h"

#include <array>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <iomanip>
#include <sstream>

#include "support/expect.h"
#include "support/source_file.h"

namespace weft::test {
namespace {

using testing::AssertionFailure;
using testing::AssertionResult;
using testing::AssertionSuccess;
using Words = std::span<const std::string>;

constexpr uint64_t weight_seed = 200;

double real(const std::string& word) { return std::strtod(word.c_str(), nullptr); }

std::string type_of(const Tensor& tensor) {
  if (!tensor.defined()) return "-";
  std::string type = short_name(tensor.dtype()) + to_string(tensor.shape());
  std::erase(type, ' ');
  return type;
}

/// An exact checksum: any one wrong term changes it.
uint32_t digest(const std::vector<int64_t>& terms) {
  uint64_t total = 0;
  for (size_t i = 0; i < terms.size(); ++i) {
    if (terms[i] != 0) total += hashed(0, hashed(weight_seed, i) + static_cast<uint64_t>(terms[i]));
  }
  return static_cast<uint32_t>(total);
}

AssertionResult match_digest(const std::vector<int64_t>& terms, const std::string& word,
                             std::string_view complaint) {
  if (digest(terms) == std::stoul(word, nullptr, 16)) return AssertionSuccess();
  return AssertionFailure() << complaint;
}

/// The positions whose values a record lists: all of them, or else the first and the last.
size_t listed_position(size_t word, size_t word_count, size_t element_count) {
  return word + 1 == word_count ? element_count - 1 : word;
}

AssertionResult match_listed(const std::vector<int64_t>& values, Words words) {
  for (size_t i = 0; i < words.size(); ++i) {
    const size_t at = listed_position(i, words.size(), values.size());
    if (values[at] == std::stoll(words[i])) continue;
    return AssertionFailure() << "element " << at << " is " << values[at] << ", not " << words[i];
  }
  return AssertionSuccess();
}

AssertionResult match_listed(const std::vector<double>& values, Words words, Tolerance tolerance,
                             bool signed_zeros) {
  for (size_t i = 0; i < words.size(); ++i) {
    const size_t at = listed_position(i, words.size(), values.size());
    const double expected = real(words[i]);
    const bool wrong_zero = signed_zeros && values[at] == 0 && expected == 0 &&
                            std::signbit(values[at]) != std::signbit(expected);
    if (tolerance.allows(values[at], expected) && !wrong_zero) continue;
    return AssertionFailure() << "element " << at << " is " << values[at] << ", not " << words[i];
  }
  return AssertionSuccess();
}

/// `asinh` makes an error count as absolute below `scale` and as relative above it. The weights'
/// signs make rounding errors add up as a random walk, so that one wrong element still shows.
AssertionResult match_checksums(const std::vector<double>& values, Words words, double scale,
                                double tolerance) {
  std::array<long double, 2> sums{};
  double squares = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    if (!std::isfinite(values[i])) continue;
    const double term = std::asinh(std::clamp(values[i] / scale, -1e300, 1e300));
    squares += term * term;
    for (size_t k = 0; k < sums.size(); ++k) {
      const uint64_t bits = hashed(weight_seed + k, i);
      sums[k] += term * (0.5 + fraction(bits)) * ((bits & 1) != 0 ? -1 : 1);
    }
  }
  // The second part is the checksum's own rounding, which shows beside float64's extremes.
  const double limit =
      tolerance * std::sqrt(static_cast<double>(values.size())) + 1e-15 * std::sqrt(squares);
  for (size_t k = 0; k < sums.size(); ++k) {
    if (std::abs(sums[k] - real(words[k])) <= limit) continue;
    return AssertionFailure() << "a checksum is " << sums[k] << ", not within " << limit << " of "
                              << words[k];
  }
  return AssertionSuccess();
}

std::vector<int64_t> kinds_of(const std::vector<double>& values, bool signed_zeros) {
  std::vector<int64_t> kinds(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    if (std::isnan(values[i])) kinds[i] = 1;
    if (std::isinf(values[i])) kinds[i] = values[i] > 0 ? 2 : 3;
    if (signed_zeros && values[i] == 0 && std::signbit(values[i])) kinds[i] = 4;
  }
  return kinds;
}

std::map<std::string, Records> read_fixture(const std::string& family) {
  std::map<std::string, Records> fixture;
  std::ifstream file(source_file("fixtures/" + family + ".txt"));
  for (std::string line; getline(file, line);) {
    if (line.starts_with('#')) continue;
    const size_t space = line.find(' ');
    Records& records = fixture[line.substr(0, space)];
    if (line.ends_with("refused")) continue;
    for (const std::string& text : split(line.substr(space), '|')) records.emplace_back(text);
  }
  return fixture;
}

}  // namespace

double Record::scale() const {
  const bool stated = words_.size() > 5 && words_[1] == "~";
  return stated ? real(words_[5]) : 1;
}

AssertionResult Record::matches(const Tensor& actual, double tolerance, bool signed_zeros) const {
  if (type_of(actual) != words_[0]) {
    return AssertionFailure() << "got " << type_of(actual) << ", not " << words_[0];
  }
  if (words_.size() == 1) return AssertionSuccess();

  const bool summarised = words_[1] == "~";
  const Words rest = Words(words_).subspan(2);
  const Words listed = summarised ? rest.first(2) : rest;
  if (!is_floating_point(actual.dtype())) {
    const std::vector<int64_t> values = actual.to_vector<int64_t>();
    if (auto result = match_listed(values, listed); !result || !summarised) return result;
    return match_digest(values, rest[2], "the checksum differs");
  }

  const std::vector<double> values = actual.to_vector<double>();
  const Tolerance each{tolerance, tolerance * scale()};
  if (auto result = match_listed(values, listed, each, signed_zeros); !result || !summarised) {
    return result;
  }
  auto kinds = match_digest(kinds_of(values, signed_zeros), rest[2],
                            "NaNs, infinities or negative zeros are in other places");
  return kinds ? match_checksums(values, rest.subspan(4), scale(), tolerance) : kinds;
}

std::string key_of(const Row& row, const Sample& sample) {
  std::ostringstream recipe;
  recipe << std::hexfloat << row.text.torch << row.has(Row::random);
  for (const Input& input : sample.inputs) {
    recipe << ';' << short_name(input.dtype) << input.shape << input.low << input.high
           << input.whole;
    for (const double special : input.specials) recipe << input.special_period << special;
  }
  uint64_t state = 0;
  for (const char letter : recipe.str()) state = hashed(0, state + static_cast<uint8_t>(letter));

  std::ostringstream key;
  key << std::hex << std::setfill('0') << std::setw(8) << (state >> 32);
  return key.str();
}

const std::map<std::string, Records>& fixture_of(const Family& family) {
  static std::map<std::string, std::map<std::string, Records>> loaded;
  const auto [entry, is_new] = loaded.try_emplace(family.name);
  if (is_new) entry->second = read_fixture(family.name);
  return entry->second;
}

}  // namespace weft::test

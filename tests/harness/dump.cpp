#include <bit>
#include <nlohmann/json.hpp>
#include <ostream>

#include "harness/fixture.h"
#include "harness/harness.h"

namespace weft::test {
namespace {

nlohmann::json describe(const Input& input) {
  // As bits, since JSON has no NaN or infinity.
  std::vector<int64_t> specials;
  specials.reserve(input.specials.size());
  for (const double value : input.specials) specials.push_back(std::bit_cast<int64_t>(value));
  return {{"shape", std::vector(input.shape.begin(), input.shape.end())},
          {"dtype", short_name(input.dtype)},
          {"low", input.low},
          {"high", input.high},
          {"whole", input.whole},
          {"special_bits", specials},
          {"special_period", input.special_period}};
}

}  // namespace

void dump_samples(std::ostream& out) {
  for (const Family& family : families()) {
    for (const Row& row : family.rows) {
      for (const Sample& sample : row.samples) {
        auto inputs = nlohmann::json::array();
        for (const Input& input : sample.inputs) inputs.push_back(describe(input));
        out << nlohmann::json{{"family", family.name},
                              {"key", key_of(row, sample)},
                              {"code", row.text.torch},
                              {"random", row.has(Row::random)},
                              {"inputs", inputs}}
            << '\n';
      }
    }
  }
}

}  // namespace weft::test

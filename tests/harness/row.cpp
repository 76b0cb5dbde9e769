#include "harness/row.h"

#include <algorithm>
#include <map>
#include <utility>

namespace weft::test {
namespace {

std::map<std::string, void (*)(Family&)>& registry() {
  static std::map<std::string, void (*)(Family&)> fillers;
  return fillers;
}

}  // namespace

Argument::operator Tensor() const { return dying && held.defined() ? held.clone() : held; }
Argument::operator Operand() const { return operator Tensor(); }

Tensor Argument::operator[](const Index& index) const { return operator Tensor()[index]; }
Tensor Argument::operator[](std::initializer_list<Index> indices) const {
  return operator Tensor()[indices];
}

Tensor Argument::writable_copy() const {
  Tensor copy = blank_like(held, arrangement);
  copy.copy_(held);
  return copy;
}

Outputs::Outputs(Tensor one) { tensors.push_back(std::move(one)); }
Outputs::Outputs(std::initializer_list<Tensor> several) : tensors(several) {}
Outputs::Outputs(std::vector<Tensor> several) : tensors(std::move(several)) {}

bool Sample::is_small() const {
  return std::ranges::all_of(inputs, [](const Input& input) { return input.numel() <= 2000; });
}

Row& Row::on(DTypes dtypes, std::string_view list) {
  for (const std::string& sample : split(list, ';')) {
    for (const DType dtype : dtypes)
      samples.push_back({sample, dtype, parse_inputs(sample, dtype)});
  }
  return *this;
}

Row& Row::on(std::string_view list) { return on({float32}, list); }

Row& Row::is(Trait trait) {
  traits |= trait;
  return *this;
}

Row& Row::slack(double factor) {
  tolerance_factor = factor;
  return *this;
}

Row& Family::add(Row::Text text, Row::Call call) {
  return rows.emplace_back(Row{std::move(text), call});
}

Registration::Registration(const char* family, void (*fill)(Family&)) { registry()[family] = fill; }

const std::vector<Family>& families() {
  static const std::vector<Family> all = [] {
    std::vector<Family> filled;
    for (const auto& [name, fill] : registry()) fill(filled.emplace_back(Family{name}));
    return filled;
  }();
  return all;
}

}  // namespace weft::test

#include "optim/state_reader.h"

#include "core/fail.h"
#include "weft/ops/creation.h"

namespace weft::optim {
namespace {

template <class T>
Tensor stored_number(T value) {
  return full({}, value, {.dtype = dtype_of<T>, .device = Device::cpu()});
}

template <class T>
void read_number(const Tensor& found, T& value) {
  if (found.defined()) value = found.item<T>();
}

}  // namespace

Tensor stored(double value) { return stored_number(value); }
Tensor stored(int64_t value) { return stored_number(value); }
Tensor stored(bool value) { return stored_number(value); }

Tensor stored(std::pair<double, double> value) {
  return tensor({value.first, value.second}, {.dtype = float64, .device = Device::cpu()});
}

Tensor StateReader::take(const std::string& key, const Shape& shape) {
  asked_.insert(key);
  if (!state_.contains(key)) {
    misfit_.missing.push_back(key);
    return {};
  }
  Tensor found = state_.at(key);
  if (found.shape() == shape) return found;
  misfit_.misshapen.push_back(
      text("{} is {} but the {}'s is {}", key, found.shape(), owner_, shape));
  return {};
}

void StateReader::read(const std::string& key, double& value) { read_number(take(key, {}), value); }
void StateReader::read(const std::string& key, int64_t& value) {
  read_number(take(key, {}), value);
}
void StateReader::read(const std::string& key, bool& value) { read_number(take(key, {}), value); }

void StateReader::read(const std::string& key, std::pair<double, double>& value) {
  const Tensor found = take(key, {2});
  if (found.defined()) value = {found[0].item<double>(), found[1].item<double>()};
}

void StateReader::finish() {
  for (const auto& [key, value] : state_) {
    if (!asked_.contains(key)) misfit_.unexpected.push_back(key);
  }
  misfit_.require_none(owner_);
}

}  // namespace weft::optim

#include "optim/fields.h"

#include <functional>

#include "core/fail.h"
#include "optim/state_reader.h"

namespace weft::detail {

void Fields::check(const Field& field, double value) const {
  if (field.rule.holds(value)) return;
  fail<Error>("{}: {} is {}; it must be {}", owner_, field.key, value, field.rule.words);
}

void Fields::check() const {
  for (const Field& field : fields_) {
    std::visit([&](const auto* value) { check(field, static_cast<double>(*value)); }, field.value);
  }
}

NamedTensors Fields::state_dict() const {
  NamedTensors state;
  for (const Field& field : fields_) {
    std::visit([&](const auto* value) { state.set(field.key, optim::stored(*value)); },
               field.value);
  }
  return state;
}

void Fields::load_state_dict(const NamedTensors& state) const {
  optim::StateReader reader(owner_, state);
  std::vector<std::function<void()>> assignments;
  for (const Field& field : fields_) {
    const auto read = [&](auto* place) {
      auto value = *place;
      reader.read(field.key, value);
      check(field, static_cast<double>(value));
      assignments.emplace_back([=] { *place = value; });
    };
    std::visit(read, field.value);
  }
  reader.finish();
  for (const auto& assign : assignments) assign();
}

}  // namespace weft::detail

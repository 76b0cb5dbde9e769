#include "core/random.h"

#include <atomic>

namespace weft {

// The public header stays free of <atomic>, and generators stay copyable.
struct detail::GeneratorAccess {
  static std::atomic_ref<uint64_t> seed(Generator& generator) {
    return std::atomic_ref(generator.seed_);
  }
  static std::atomic_ref<uint64_t> draws(Generator& generator) {
    return std::atomic_ref(generator.draws_);
  }
};

namespace {
using Access = detail::GeneratorAccess;
constinit Generator default_generator(0);
}  // namespace

void manual_seed(uint64_t seed) {
  Access::seed(default_generator) = seed;
  Access::draws(default_generator) = 0;
}

RandomStream next_stream(Generator* generator) {
  Generator& source = generator != nullptr ? *generator : default_generator;
  return {Access::seed(source), Access::draws(source)++};
}

}  // namespace weft

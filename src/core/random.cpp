#include "core/random.h"

#include <atomic>

#include "core/random_tape.h"
#include "core/replica.h"
#include "core/thread_state.h"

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

using Access = detail::GeneratorAccess;

Generator Generator::fold_in(uint64_t n) const {
  // The last stream of this seed, which no count of draws will reach.
  const RandomBlock bits = philox({seed_, UINT64_MAX}, n);
  return Generator(uint64_t{bits.a} << 32 | bits.b);
}

Generator& default_generator() {
  static constinit Generator generator(0);
  return generator;
}

void manual_seed(uint64_t seed) { seek(default_generator(), {seed, 0}); }

namespace {

RandomStream draw_from(Generator& source, int rank) {
  return stream_through(thread_state.random_tape, [&] {
    RandomStream stream{Access::seed(source), Access::draws(source)++};
    // The rank stays out of the generator's state, so one checkpoint serves any number of ranks.
    // It counts down from the top, away from the children that users fold in.
    if (rank != 0) stream.seed = Generator(stream.seed).fold_in(UINT64_MAX - rank).initial_seed();
    return stream;
  });
}

}  // namespace

RandomStream next_stream(Generator* generator) {
  Generator& source = generator != nullptr ? *generator : default_generator();
  return draw_from(source, &source == &default_generator() ? replica() : 0);
}

uint64_t draw_shared_seed() {
  const RandomBlock bits = philox(draw_from(default_generator(), 0), 0);
  return uint64_t{bits.a} << 32 | bits.b;
}

RandomStream position_of(const Generator& generator) {
  // C++20 has no atomic_ref to a const object, even for a load.
  auto& source = const_cast<Generator&>(generator);
  return {Access::seed(source), Access::draws(source)};
}

void seek(Generator& generator, RandomStream position) {
  Access::seed(generator) = position.seed;
  Access::draws(generator) = position.draw;
}

}  // namespace weft

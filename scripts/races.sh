#!/usr/bin/env bash
# races.sh [GTEST FLAGS]: runs the tests in which threads meet, under ThreadSanitizer.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
# shellcheck source=scripts/packages.sh
source "$root/scripts/packages.sh"
require "${build_packages[@]}" libgtest-dev libgmock-dev

folder=$root/build/races
cmake -S "$root" --preset sanitize -B "$folder" -DWEFT_SANITIZE=thread -DWEFT_BUILD_AVX512=OFF \
  -DWEFT_BUILD_PROGRAMS=OFF -DWEFT_BUILD_DIST=OFF -DWEFT_BUILD_VISION=OFF \
  -DWEFT_TESTS_MATCHING='^core/(races|holding|random)_test' >/dev/null
cmake --build "$folder" --target weft-tests weft-internal-tests \
  --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" >&2

export TSAN_OPTIONS="halt_on_error=1 ${TSAN_OPTIONS-}"
"$folder/bin/weft-internal-tests" --gtest_filter='Threads.*:Blocks.*' "$@"
"$folder/bin/weft-tests" --gtest_filter='Races.*:SharedTensor.*:Random.Threads*' "$@"

#!/usr/bin/env bash
# huge.sh [GTEST FLAGS]: runs the suites named Huge*, which the ordinary run skips.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
# shellcheck source=scripts/packages.sh
source "$root/scripts/packages.sh"
require "${build_packages[@]}" "${test_packages[@]}"

folder=$root/build/release
cmake -S "$root" --preset release -DWEFT_BUILD_PYTHON:BOOL=OFF >/dev/null
cmake --build "$folder" --target weft-tests --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" >&2
WEFT_HUGE_TESTS=1 exec "$folder/bin/weft-tests" --gtest_filter='Huge*' "$@"

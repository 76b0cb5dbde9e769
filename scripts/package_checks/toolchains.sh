# shellcheck shell=bash disable=SC2154  # check_packages.sh sets the variables
# The oldest and the newest compiler and Highway that Weft supports.

# Prints a prefix that has Highway 1.4, which Debian 12 lacks.
new_highway() {
  local prefix=$kept/highway-1.4
  if [[ ! -e $prefix/lib/libhwy.so ]]; then
    command -v micromamba >/dev/null || die "Highway 1.4 is installed with micromamba, which is not" \
      "on the PATH. To get it, see https://mamba.readthedocs.io"
    quietly micromamba create --yes --no-deps --prefix "$prefix" --channel conda-forge libhwy=1.4
  fi
  echo "$prefix"
}

# compile_kernels COMPILER [FLAGS]: compiles the sources that use Highway, and fails on a warning.
compile_kernels() {
  echo "$*"
  grep -rlZ --include='*.cpp' '^#include <hwy/' "$root/src" |
    xargs -0 -n 1 -P "$CMAKE_BUILD_PARALLEL_LEVEL" "$@" -c -o /dev/null -O3 -std=c++20 -DNDEBUG \
      -Wall -Wextra -Werror -I "$root/include" -I "$root/src"
}

check_warnings() {
  require clang-19 g++-aarch64-linux-gnu pkgconf
  [[ $(c++ -dumpversion) == 12 ]] || die "c++ is not GCC 12"
  pkg-config --exact-version=1.0.3 libhwy || die "the system's Highway is not 1.0.3"
  build_with_gcc
  local highway
  highway=$(new_highway)
  compile_kernels clang++-19
  compile_kernels c++ -isystem "$highway/include"
  compile_kernels aarch64-linux-gnu-g++ -isystem "$highway/include"
}

check_clang() {
  require clang-19 "${test_packages[@]}" "${data_packages[@]}"
  local build=$kept/clang highway
  highway=$(new_highway)
  configure "$build" -DCMAKE_CXX_COMPILER=clang++-19 -Dhwy_DIR="$highway/lib/cmake/hwy" \
    -DWEFT_BUILD_TESTS=ON -DWEFT_TESTS_MATCHING='_rows|backends/cpu/'
  quietly cmake --build "$build" --target weft weft_vision weft_dist weft-tests
  expect_loads "$build/lib/libweft.so" "$highway/lib/libhwy.so"
  ctest --test-dir "$build" --tests-regex '^suite' --parallel "$CMAKE_BUILD_PARALLEL_LEVEL" \
    --no-tests=error --output-on-failure
}

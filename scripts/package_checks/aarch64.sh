# shellcheck shell=bash disable=SC2154  # check_packages.sh sets the variables
# Cross-compiles the tests for 64-bit Arm, and runs them under QEMU.

# make_sysroot FOLDER: unpacks Debian's arm64 libraries there. The system's packages stay as they are.
make_sysroot() {
  local state=$PWD/apt package link
  mkdir -p "$state"/{lists,archives}/partial sysroot "$(dirname "$1")"
  touch "$state/status"
  local apt=(apt-get --yes -o APT::Architecture=arm64 -o APT::Architectures=arm64
    -o Dir::State="$state" -o Dir::State::status="$state/status" -o Dir::Cache="$state")
  local libraries=(libgtest-dev libgmock-dev)
  for package in "${build_packages[@]}"; do
    if [[ $package == *-dev ]]; then libraries+=("$package"); fi
  done
  quietly "${apt[@]}" update
  quietly "${apt[@]}" install --download-only --no-install-recommends "${libraries[@]}"

  # The cross compiler has the C library's headers already, and two versions do not mix.
  rm "$state"/archives/{libc6-dev,linux-libc-dev}_*.deb
  for package in "$state"/archives/*.deb; do dpkg-deb --extract "$package" sysroot; done
  find sysroot -type l -lname '/*' | while read -r link; do
    ln -sfn --relative "sysroot$(readlink "$link")" "$link"
  done
  mv sysroot "$1"
}

# wrap_programs FOLDER SYSROOT: tests start themselves and their neighbours, which this processor
# cannot run. So each program gets a script of the same name in bin/, beside a copy of itself.
wrap_programs() {
  local program
  mkdir bin
  for program in "$1"/*; do
    cp "$program" "bin/${program##*/}.arm"
    # shellcheck disable=SC2016  # the script expands these
    printf '#!/bin/bash\nexec qemu-aarch64 -cpu cortex-a72 -L %q -0 "$0" "$0.arm" "$@"\n' "$2" \
      >"bin/${program##*/}"
    chmod +x "bin/${program##*/}"
  done
}

# run_shards PROGRAM: the shards outnumber the cores, because a few tests take most of the time.
run_shards() {
  local shards=$((4 * CMAKE_BUILD_PARALLEL_LEVEL))
  seq 0 $((shards - 1)) | xargs -P "$CMAKE_BUILD_PARALLEL_LEVEL" -I{} \
    env GTEST_TOTAL_SHARDS=$shards GTEST_SHARD_INDEX={} "$PWD/bin/$1" --gtest_brief=1
}

check_aarch64() {
  require g++-aarch64-linux-gnu qemu-user "${data_packages[@]}"
  local build=$kept/aarch64 sysroot=$kept/arm64-sysroot
  local programs=(weft-tests weft-internal-tests weft-robustness-tests weft-model-tests)
  [[ -d $sysroot ]] || make_sysroot "$sysroot"
  configure "$build" --toolchain "$root/cmake/aarch64-linux-gnu.cmake" -DCMAKE_SYSROOT="$sysroot" \
    -DWEFT_BUILD_DIST=OFF -DWEFT_BUILD_PROGRAMS=ON -DWEFT_BUILD_TESTS=ON
  quietly cmake --build "$build" --target "${programs[@]}" weft-demo
  wrap_programs "$build/bin" "$sysroot"

  local program failed=()
  # Idle workers spin, which is dear here. The tests of threads ask for their own.
  export WEFT_NUM_THREADS=1
  for program in "${programs[@]}"; do
    echo "$program"
    run_shards "$program" || failed+=("$program")
  done
  ((${#failed[@]} == 0)) || die "tests failed in ${failed[*]}"
}

#!/usr/bin/env bash
# Builds and uses Weft in each way that it is shipped. Each check is a function in package_checks/.
set -euo pipefail
shopt -s inherit_errexit
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
# shellcheck source=scripts/packages.sh
source "$root/scripts/packages.sh"
# shellcheck source=scripts/package_checks/routes.sh
source "$root/scripts/package_checks/routes.sh"
# shellcheck source=scripts/package_checks/toolchains.sh
source "$root/scripts/package_checks/toolchains.sh"
# shellcheck source=scripts/package_checks/aarch64.sh
source "$root/scripts/package_checks/aarch64.sh"

usage() {
  cat <<'END'
Usage: ./run packages [CHECKS]

With no names, it runs them all. It stops at the first that fails.

  find-package   LeNet-5 trains through find_package, on an install prefix that was moved.
  pkg-config     The same through pkg-config.
  static         The same from libweft.a, which links through both.
  deb            The same from a Debian package, which is installed on this system and removed.
  fetch-content  The same through FetchContent, from the last commit.
  wheel          The Python module works from a wheel, in a new virtual environment.
  git-url        The same after `pip install git+file://...`, from the last commit.
  warnings       GCC 12 builds the libraries with Highway 1.0.3, and gives no warning. Nor do the
                 other pairs of compiler and Highway, on compiling the sources that use it.
  clang          Clang 19 builds them with Highway 1.4 and no warning, and the kernels' tests pass.
  aarch64        The tests pass on 64-bit Arm, under QEMU. GTEST_FILTER chooses among them.

Builds are kept in build/packages*. To share their objects, set CMAKE_CXX_COMPILER_LAUNCHER=ccache.
END
}

export CMAKE_GENERATOR=Ninja CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
kept=$root/build/packages

# quietly COMMAND...: shows the command's output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || die "this failed: $*"$'\n'"$output"
}

# configure FOLDER [CMAKE FLAGS]
configure() {
  quietly cmake -S "$root" -B "$1" -DWEFT_WARNINGS_AS_ERRORS=ON -DWEFT_BUILD_CUDA=OFF \
    -DWEFT_BUILD_PROGRAMS=OFF -DWEFT_BUILD_TESTS=OFF "${@:2}"
}

# build_with_gcc [CMAKE FLAGS]: builds the libraries in `gcc_build`.
# It lies as deep as build/release, because a compiler cache compares relative paths.
gcc_build=$root/build/packages-gcc
build_with_gcc() {
  require "${mpi_packages[@]}"
  configure "$gcc_build" -DBUILD_SHARED_LIBS=ON "$@"
  quietly cmake --build "$gcc_build"
}

# Runs one check in a process of its own, in an empty folder outside the checkout.
run_check() (
  check=$1
  scratch=$(mktemp --directory --tmpdir "weft-$check.XXXXXX")
  trap 'echo "$check failed. Its files are in $scratch" >&2' EXIT
  cd "$scratch"
  "check_${check//-/_}"
  trap - EXIT
  rm -rf "$scratch"
)

all=(find-package pkg-config static deb fetch-content wheel git-url warnings clang aarch64)
for check; do
  if [[ $check == --help || $check == -h ]]; then
    usage
    exit
  fi
  [[ " ${all[*]} " == *" $check "* ]] || die "there is no check called '$check'. They are: ${all[*]}"
done

require "${build_packages[@]}"
for check in "${@:-${all[@]}}"; do
  echo "== $check"
  TIMEFORMAT="$check took %0R s, with %0U s of processor time"
  time run_check "$check"
  echo "$check passed"
done

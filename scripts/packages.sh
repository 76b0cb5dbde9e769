# shellcheck shell=bash
# The Debian 12 packages that each command needs, and `require`, which installs the missing ones.

# shellcheck disable=SC2034  # the scripts that source this file read the lists
{
  build_packages=(g++ cmake ninja-build libhwy-dev libtbb-dev libfmt-dev nlohmann-json3-dev
    zlib1g-dev libzip-dev libpng-dev libjpeg62-turbo-dev libcli11-dev libpcre2-dev)
  mpi_packages=(libopenmpi-dev openmpi-bin)
  docs_packages=(python3 cmark-gfm)
  reference_packages=(doxygen)
  test_packages=("${docs_packages[@]}" libgtest-dev libgmock-dev "${mpi_packages[@]}" libopenblas-dev)
  data_packages=(dataset-fashion-mnist)
  bench_packages=(python3 time)
  bundle_packages=(python3 patchelf)
  emulator_packages=(bochs bochs-term bochsbios vgabios isolinux syslinux-common xorriso cpio)
  lint_packages=(clang-format-19 clang-tidy-19 shellcheck python3-venv python3-dev)
}

die() {
  echo "run: $*" >&2
  exit 1
}

is_debian_12() {
  grep -qsx 'ID=debian' /etc/os-release && grep -qx 'VERSION_ID="12"' /etc/os-release
}

is_installed() { [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null) == installed* ]]; }

# require PACKAGE...
require() {
  local package missing=() as_root=()
  for package; do is_installed "$package" || missing+=("$package"); done
  ((${#missing[@]})) || return 0

  if ! is_debian_12; then
    echo "run: this is not Debian 12, so nothing is installed for you. If the next step fails," \
      "install your system's equivalents of: ${missing[*]}" >&2
    return 0
  fi
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "packages are missing and there is no sudo. As root, run:" \
      "apt-get update && apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  echo "run: installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2 || echo "run: trying the package lists at hand" >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends "${missing[@]}" >&2 ||
    die "could not install ${missing[*]}"
}

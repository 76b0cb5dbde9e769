#!/usr/bin/env bash
# Builds the fuzzers of tests/fuzz under AddressSanitizer and UndefinedBehaviorSanitizer, and runs them.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
# shellcheck source=scripts/packages.sh
source "$root/scripts/packages.sh"
build=$root/build/fuzz

known=()
for source in "$root"/tests/fuzz/*_fuzzer.cpp; do known+=("$(basename "$source" _fuzzer.cpp)"); done

usage() {
  cat <<END
Usage: ./run fuzz [PARSERS] [--seconds N]

Fuzzes each parser in turn, for 600 seconds by default. The parsers are:
  ${known[*]}

A run goes on from the inputs in build/fuzz/corpus. One that fails is kept in build/fuzz/findings,
and build/fuzz/bin/weft-fuzz-PARSER FILE runs it again.
END
}

parsers=() seconds=600
while (($#)); do
  case $1 in
    --help | -h) usage && exit ;;
    --seconds=*) seconds=${1#*=} ;;
    --seconds) seconds=${2-} && shift $(($# > 1)) ;;
    *)
      [[ " ${known[*]} " == *" $1 "* ]] || die "there is no parser called '$1'; try: ${known[*]}"
      parsers+=("$1")
      ;;
  esac
  shift
done
[[ $seconds =~ ^[1-9][0-9]{0,8}$ ]] || die "--seconds is '$seconds'; give a whole number from 1"
((${#parsers[@]})) || parsers=("${known[@]}")

# LLVM's symbolizer puts names and lines in a report.
require "${build_packages[@]}" libgtest-dev libgmock-dev clang-19 libclang-rt-19-dev llvm-19
cmake -S "$root" -B "$build" -G Ninja -DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_BUILD_TYPE=Debug \
  -DCMAKE_CXX_FLAGS_DEBUG=-gline-tables-only -DWEFT_SANITIZE=address,undefined -DWEFT_FUZZ=ON \
  -DWEFT_BUILD_{CUDA,DIST,PROGRAMS,VISION}=OFF >/dev/null
cmake --build "$build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" \
  --target "${parsers[@]/#/weft-fuzz-}"

# Every input is written to a file, which is quickest in memory.
TMPDIR=$(mktemp -d -p "$([[ -w /dev/shm ]] && echo /dev/shm)")
trap 'rm -rf "$TMPDIR"' EXIT
export TMPDIR ASAN_OPTIONS=malloc_context_size=4 UBSAN_OPTIONS=print_stacktrace=1

failed=()
for parser in "${parsers[@]}"; do
  corpus=$build/corpus/$parser log=$build/$parser.log
  mkdir -p "$corpus" "$build/findings"
  echo "fuzz: $parser, for $seconds seconds; see $log"
  # No input is large, so one that takes 256 MB at once has been believed.
  if "$build/bin/weft-fuzz-$parser" "$corpus" --seeds="$corpus" -max_total_time="$seconds" \
    -dict="$root/tests/fuzz/$parser.dict" -max_len=8192 -timeout=25 -malloc_limit_mb=256 \
    -entropic_scale_per_exec_time=1 -len_control=0 -print_funcs=0 \
    -artifact_prefix="$build/findings/$parser-" >"$log" 2>&1; then
    grep DONE "$log"
  else
    grep -v '^#[0-9]' "$log" | tail -n 80
    failed+=("$parser")
  fi
done
((${#failed[@]} == 0)) || die "the fuzzers found faults in: ${failed[*]}"

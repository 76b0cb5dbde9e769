#!/usr/bin/env bash
# lint.sh check|format [FILE or FOLDER ...]: checks or formats what is named, or the whole project.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
mode=$1
shift

paths=()
for path; do paths+=("$(realpath -e --relative-to="$root" -- "$path")"); done
cd "$root"

cpp=() formatted=() python=() package=() programs=() shell=()
listing=$(find "${paths[@]:-.}" \( -path ./build -o -name '.?*' ! -name .ci \) -prune \
  -o -type f -print | sort)
while read -r file; do
  file=${file#./}
  case $file in
    # Kept letter for letter, as proof that programs written against it still build.
    examples/lenet5.cpp) cpp+=("$file") ;;
    *.cpp | *.cu | *.h) cpp+=("$file") formatted+=("$file") ;;
    python/*.py) python+=("$file") package+=("$file") ;;
    *.py) python+=("$file") programs+=("$file") ;;
    *.sh | run | .ci/run) shell+=("$file") ;;
  esac
done <<<"$listing"

tools=build/lint/venv/bin
if ! cmp -s scripts/lint-requirements.txt $tools/installed.txt; then
  python3 -m venv build/lint/venv
  $tools/python -m pip install --quiet --disable-pip-version-check -r scripts/lint-requirements.txt
  cp scripts/lint-requirements.txt $tools/installed.txt
fi

if [[ $mode == format ]]; then
  ((${#formatted[@]} == 0)) || clang-format-19 -i "${formatted[@]}"
  if ((${#python[@]})); then
    $tools/ruff check --quiet --select I --fix "${python[@]}"
    $tools/ruff format --quiet "${python[@]}"
  fi
  exit
fi

failed=()
# check NAME COMMAND...: one failure does not hide the others.
check() {
  echo "lint: $1"
  "${@:2}" || failed+=("$1")
}

((${#formatted[@]} == 0)) || check clang-format clang-format-19 --dry-run --Werror "${formatted[@]}"
((${#cpp[@]} == 0)) || check floors python3 scripts/check_floors.py "${cpp[@]}"
((${#shell[@]} == 0)) || check shellcheck shellcheck --external-sources "${shell[@]}"
if ((${#python[@]})); then
  check ruff $tools/ruff check --quiet "${python[@]}"
  check ruff-format $tools/ruff format --quiet --diff "${python[@]}"
fi
# Apart, because until it is built the package lacks most of the names that its tests use.
mypy=("$tools/python" -m mypy --no-error-summary)
((${#package[@]} == 0)) || check mypy "${mypy[@]}" "${package[@]}"
((${#programs[@]} == 0)) || check mypy "${mypy[@]}" "${programs[@]}"
((${#cpp[@]} == 0)) || check clang-tidy python3 scripts/tidy.py "${cpp[@]}"

if ((${#failed[@]})); then
  echo "lint: FAILED: ${failed[*]}"
  exit 1
fi
echo "lint: clean (${#cpp[@]} C++, ${#python[@]} Python and ${#shell[@]} shell files)"

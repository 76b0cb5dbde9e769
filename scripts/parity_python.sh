#!/usr/bin/env bash
# Prints the path of a Python that has PyTorch and what the parity suite needs, installing it first.
set -euo pipefail
requirements=$(dirname "${BASH_SOURCE[0]}")/../tests/python/requirements.txt
# The version is fixed, because the suite holds Weft to this one's corner cases.
pytorch=2.14
home=${WEFT_PARITY:-$HOME/.cache/weft/parity}

if ! compgen -G "$home/conda-meta/pytorch-$pytorch.*" >/dev/null; then
  if ! command -v micromamba >/dev/null; then
    echo "PyTorch is installed with micromamba, which is not on the PATH. To get it, see" \
      "https://mamba.readthedocs.io" >&2
    exit 1
  fi
  echo "Installing PyTorch $pytorch into $home" >&2
  micromamba create -y -q -p "$home" -c conda-forge python=3.13 pip numpy safetensors \
    "pytorch=$pytorch=cpu_*" >&2
fi
if ! cmp -s "$requirements" "$home/installed.txt"; then
  "$home/bin/python" -m pip install --quiet --disable-pip-version-check --root-user-action ignore \
    -r "$requirements" >&2
  cp "$requirements" "$home/installed.txt"
fi
echo "$home/bin/python"

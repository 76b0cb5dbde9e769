#!/usr/bin/env bash
# torch_python.sh parity|models: prints the path of a Python that has PyTorch and whatever else that
# command needs, installing it first.
set -euo pipefail
tests=$(dirname "${BASH_SOURCE[0]}")/../tests

case $1 in
  parity)
    home=${WEFT_PARITY:-$HOME/.cache/weft/parity} requirements=$tests/python/requirements.txt
    # The version is fixed, because the suite holds Weft to this one's corner cases.
    pytorch=2.14 packages=(python=3.13 numpy safetensors "pytorch=$pytorch=cpu_*")
    ;;
  models)
    home=${WEFT_MODELS:-$HOME/.cache/weft/models} requirements=$tests/models/requirements.txt
    # timm needs torchvision, which must be built for the same PyTorch. MKL makes a fair race.
    pytorch=2.13 packages=(python=3.12 "pytorch=$pytorch=cpu_mkl*" "torchvision=0.28=cpu*")
    ;;
esac

if ! compgen -G "$home/conda-meta/pytorch-$pytorch.*" >/dev/null; then
  if ! command -v micromamba >/dev/null; then
    echo "PyTorch is installed with micromamba, which is not on the PATH. To get it, see" \
      "https://mamba.readthedocs.io" >&2
    exit 1
  fi
  echo "Installing PyTorch $pytorch into $home" >&2
  micromamba create -y -q -p "$home" -c conda-forge pip "${packages[@]}" >&2
fi
if ! cmp -s "$requirements" "$home/installed.txt"; then
  "$home/bin/python" -m pip install --quiet --disable-pip-version-check --root-user-action ignore \
    -r "$requirements" >&2
  cp "$requirements" "$home/installed.txt"
fi
echo "$home/bin/python"

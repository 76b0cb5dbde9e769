#!/usr/bin/env bash
# Installs the peers from conda-forge: PyTorch on MKL, and PyTorch on OpenBLAS with ONNX Runtime.
set -euo pipefail
peers=${WEFT_PEERS:-$HOME/.cache/weft/peers}

# create NAME PACKAGE...
create() {
  [[ ! -x $peers/$1/bin/python ]] || return 0
  if ! command -v micromamba >/dev/null; then
    echo "The peers are installed with micromamba, which is not on the PATH. To get it, see" \
      "https://mamba.readthedocs.io" >&2
    exit 1
  fi
  echo "Installing the $1 peers into $peers/$1" >&2
  micromamba create -y -q -p "$peers/$1" -c conda-forge python=3.13 numpy "${@:2}"
}

create mkl "pytorch=*=cpu_mkl*" safetensors
create openblas "pytorch=*=cpu_generic*" "libblas=*=*openblas" "onnxruntime=*=*cpu*" onnx

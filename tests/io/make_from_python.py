"""Writes from_python.safetensors with the format's own library. Needs PyTorch and safetensors.

from_weft.safetensors holds the same tensors as Weft 0.1 saved them. It is never remade, because
it shows that old files still open. This script checks that PyTorch reads it.
"""

from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

DTYPES = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64"


def main() -> None:
    values = torch.tensor([[0, 1, -2], [3, 100, -128]])
    tensors = {name: values.to(getattr(torch, name)) for name in DTYPES.split()}
    tensors |= {"scalar": torch.tensor(2.5), "empty": torch.zeros(0, 3)}

    folder = Path(__file__).parent
    save_file(tensors, folder / "from_python.safetensors", {"format": "pt"})
    torch.testing.assert_close(load_file(folder / "from_weft.safetensors"), tensors, rtol=0, atol=0)


if __name__ == "__main__":
    main()

"""Writes the from_python files with the formats' own libraries: PyTorch, NumPy and safetensors.

from_weft.safetensors holds the same tensors as Weft 0.1 saved them. It is never remade, because
it shows that old files still open. This script checks that PyTorch reads it.
"""

import argparse
import zipfile
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file

DTYPES = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64"
FOLDER = Path(__file__).parent


def write_npz(tensors: dict[str, torch.Tensor]) -> None:
    arrays = {name: x.numpy() for name, x in tensors.items() if x.dtype != torch.bfloat16}
    members = {f"plain/{name}": x for name, x in arrays.items()}
    members |= {f"big/{name}": x.astype(x.dtype.newbyteorder(">")) for name, x in arrays.items()}
    members |= {"words": np.array(["a", "b"]), "settings": np.array({"lr": 0.1})}
    members |= {"fortran": np.asfortranarray(np.arange(24).reshape(2, 3, 4))}
    np.savez_compressed(FOLDER / "from_python.npz", **members)
    with zipfile.ZipFile(FOLDER / "from_python.npz", "a") as archive:
        for version in 2, 3:
            with archive.open(f"version{version}.npy", "w") as member:
                np.lib.format.write_array(member, np.arange(3), version=(version, 0))


def write_checkpoint(tensors: dict[str, torch.Tensor]) -> None:
    base = torch.arange(6.0).reshape(2, 3)
    views = {"base": base, "transposed": base.t(), "part": base[1, 1:], "tied": base}
    views["expanded"] = base[0].expand(2, 3)
    marked = torch.nn.Parameter(torch.ones(1))
    marked.is_shared_weight = True
    settings = argparse.Namespace(lr=0.1, sizes={1, 2}, seed=2**70, note=b"x")
    settings.itself = settings
    checkpoint = {
        "epoch": 3,
        "best": np.float64(0.5),
        "settings": settings,
        "dtypes": tensors,
        "views": views,
        "model": torch.nn.BatchNorm1d(1).state_dict(keep_vars=True),
        "others": {-7: [None, marked], 300: (torch.nn.Buffer(torch.zeros(1)),)},
    }
    torch.save(checkpoint, FOLDER / "from_python.pt")


def main() -> None:
    values = torch.tensor([[0, 1, -2], [3, 100, -128]])
    tensors = {name: values.to(getattr(torch, name)) for name in DTYPES.split()}
    tensors |= {"scalar": torch.tensor(2.5), "empty": torch.zeros(0, 3)}

    save_file(tensors, FOLDER / "from_python.safetensors", {"format": "pt"})
    write_npz(tensors)
    write_checkpoint(tensors)
    torch.testing.assert_close(load_file(FOLDER / "from_weft.safetensors"), tensors, rtol=0, atol=0)


if __name__ == "__main__":
    main()

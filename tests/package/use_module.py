"""Uses the Python module as installed in this interpreter's environment."""

import sys
from importlib import metadata
from pathlib import Path

import weft

package = Path(weft.__file__).parent
assert package.is_relative_to(sys.prefix), package
assert str((package / "libweft.so").resolve()) in Path("/proc/self/maps").read_text()
assert (package / "py.typed").exists()
assert "def conv2d(" in (package / "_core.pyi").read_text()

# Gradient descent finds the weights that made the targets.
weft.manual_seed(0)
inputs = weft.randn(64, 3)
targets = inputs @ weft.tensor([1.0, -2.0, 3.0])
weights = weft.zeros(3, requires_grad=True)
for _ in range(100):
    (slope,) = weft.grad(weft.mse_loss(inputs @ weights, targets), weights)
    with weft.no_grad():
        weights -= 0.2 * slope

weft.save({"weights": weights.detach()}, "weights.npz")
found = weft.load("weights.npz")["weights"].tolist()
assert [round(weight, 3) for weight in found] == [1, -2, 3], found
print(f"weft {metadata.version('weft')} found {found}")

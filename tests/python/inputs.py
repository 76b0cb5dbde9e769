"""Random arguments, described so that each library can be given its own copy."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import torch
import weft

T = TypeVar("T")
Shape = tuple[int, ...]

FLOATS = [torch.float32, torch.float64, torch.float16, torch.bfloat16]
INTEGERS = [torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8]
DTYPES = [*FLOATS, *INTEGERS, torch.bool]

# Real values, ties and kinks, then NaN with infinities and zeros, then the ends of the dtype.
TAME = ["real", "whole"]
USUAL = [*TAME, "special"]
ANY = [*USUAL, "extreme"]
LAYOUTS = ["contiguous", "permuted", "stepped", "offset", "expanded"]


def name_of(dtype: Any) -> str:
    """The same string for a dtype of either library."""
    return str(dtype).rpartition(".")[2]


@dataclass(frozen=True)
class Input:
    """A tensor argument. `values` is a kind of values, or the elements themselves."""

    shape: Shape
    dtype: torch.dtype
    values: str | tuple[float, ...] = "real"
    layout: str = "contiguous"
    seed: int = 0
    requires_grad: bool = False

    def is_operand(self) -> bool:
        """Whether it holds numbers to compute with, and not positions or a mask."""
        return self.dtype != torch.bool and isinstance(self.values, str)

    def elements(self) -> torch.Tensor:
        if not isinstance(self.values, str):
            return torch.tensor(self.values, dtype=self.dtype).reshape(self.shape)
        random = np.random.default_rng(self.seed)
        if self.values == "weights":
            return torch.tensor(random.choice([1, -0.5, 2, 0.75, -1.25], self.shape)).to(self.dtype)
        if self.dtype == torch.bool:
            return torch.tensor(random.random(self.shape) < random.choice([0.5, 0.05, 0.95]))
        if self.dtype.is_floating_point:
            drawn = np.asarray(random.uniform(-3, 3, self.shape))
            # Rounding would make -0.0, which is left to the special values.
            drawn = np.asarray(np.round(drawn) + 0.0) if self.values == "whole" else drawn
        else:
            most = 3 if self.values == "whole" else 12
            drawn = np.asarray(random.integers(-most * self.dtype.is_signed, most + 1, self.shape))
            if self.values == "real":
                drawn[drawn == 0] = 1
        if rare := self.rare_values():
            mask = random.random(self.shape) < random.choice([0.5, 0.1])
            drawn = np.where(mask, random.choice(np.array(rare), self.shape), drawn)
        return torch.tensor(drawn).to(self.dtype)

    def rare_values(self) -> list[float]:
        if not self.dtype.is_floating_point:
            limits = torch.iinfo(self.dtype)
            return [limits.min, limits.max, limits.max - 1] if self.values == "extreme" else []
        if self.values == "special":
            return [np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0, -1.0]
        if self.values == "extreme":
            real = torch.finfo(self.dtype)
            sizes = [real.max, real.tiny, real.tiny / 4, real.eps, 1 - real.eps, 20.5, 100, 1e4]
            return [sign * size for size in sizes for sign in (1, -1)]
        return []

    def arranged(self) -> torch.Tensor:
        """The elements in this layout, in new memory whose gaps hold NaN where they can."""
        x = self.elements()
        random = np.random.default_rng(self.seed)
        if x.dim() == 0 or self.layout == "contiguous":
            return x
        if self.layout == "permuted":
            order = random.permutation(x.dim())
            return x.permute(*order).contiguous().permute(*np.argsort(order))
        dim = int(random.integers(x.dim()))
        if self.layout == "expanded":
            return x.narrow(dim, 0, min(1, x.size(dim))).expand(self.shape)
        step = 2 if self.layout == "stepped" else 1
        sizes = [size * step + 1 if d == dim else size for d, size in enumerate(self.shape)]
        room = torch.full(sizes, np.nan if x.is_floating_point() else 1, dtype=self.dtype)
        return room[(slice(None),) * dim + (slice(1, None, step),)].copy_(x)


def for_torch(x: Input) -> torch.Tensor:
    return x.arranged().detach().requires_grad_(x.requires_grad)


def for_weft(x: Input) -> weft.Tensor:
    return weft.from_dlpack(x.arranged()).requires_grad_(x.requires_grad)


class Draw:
    """Makes every random choice of an example, from one source of integers."""

    def __init__(self, integer: Callable[[int, int], int]) -> None:
        self.integer = integer

    def pick(self, options: Sequence[T]) -> T:
        return options[self.integer(0, len(options) - 1)]

    def flag(self) -> bool:
        return self.integer(0, 1) == 1

    def rarely(self) -> bool:
        return self.integer(0, 11) == 7

    def some(self, **options: Sequence[Any]) -> dict[str, Any]:
        """A choice for some of the keywords, so that defaults are tested too."""
        return {name: self.pick(values) for name, values in options.items() if self.flag()}

    def size(self) -> int:
        return self.pick([2, 3, 1, 4, 5, 2, 3, 7, 1, 4, 0, 6])

    def shape(self, least_rank: int = 0, most_rank: int = 4) -> Shape:
        sizes = [self.size() for _ in range(self.integer(least_rank, most_rank))]
        if sizes and self.integer(0, 3) == 3:  # Long enough for vector loops and their tails.
            sizes[self.integer(0, len(sizes) - 1)] = self.integer(8, 70)
        return tuple(sizes)

    def broadcasting_to(self, shape: Shape) -> Shape:
        """Nearly always a shape that broadcasts to `shape`."""
        if self.flag():
            return shape
        kept = shape[self.integer(0, len(shape)) :]
        return self.near(tuple(1 if self.flag() else size for size in kept))

    def near(self, shape: Shape) -> Shape:
        """`shape`, or now and then one that is wrong."""
        if not shape or not self.rarely():
            return shape
        return resized(shape, self.integer(0, len(shape) - 1), self.size())

    def dim(self, rank: int) -> int:
        """A dimension, now and then out of range."""
        reach = max(rank, 1)
        return self.pick([reach, -reach - 1]) if self.rarely() else self.integer(-reach, reach - 1)

    def dims(self, rank: int) -> int | list[int]:
        if self.flag():
            return self.dim(rank)
        chosen = [d - rank * self.flag() for d in self.order(rank) if self.flag()]
        return [*chosen, self.dim(rank)] if self.rarely() else chosen

    def order(self, count: int) -> list[int]:
        left = list(range(count))
        return [left.pop(self.integer(0, len(left) - 1)) for _ in range(count)]

    def dtype(self, usual: Sequence[torch.dtype] = FLOATS) -> torch.dtype:
        """Any dtype, but more often a usual one."""
        return self.pick(DTYPES if self.integer(0, 2) == 2 else usual)

    def like(self, dtype: torch.dtype) -> torch.dtype:
        return self.pick(DTYPES) if self.rarely() else dtype

    def number(self) -> float:
        return self.pick([2, 0.5, -1, 0, 1, 3, -2.5, 0.1, True, False, -0.5, 2.0, 7])

    def tensor(
        self,
        shape: Shape | None = None,
        dtype: torch.dtype | None = None,
        values: Sequence[str] = USUAL,
    ) -> Input:
        shape = self.shape() if shape is None else shape
        dtype = dtype or self.dtype()
        tracked = dtype.is_floating_point and self.integer(0, 3) < 3
        return Input(shape, dtype, self.pick(values), self.pick(LAYOUTS), self.seed(), tracked)

    def indices(self, shape: Shape, count: int, dtype: torch.dtype, least: int = 0) -> Input:
        """Positions from `least` up to `count`. Now and then one is past the end."""
        seed = self.seed()
        drawn = np.random.default_rng(seed).integers(least, max(count, 1), shape).ravel().tolist()
        if drawn and self.rarely():
            drawn[-1] = count
        return Input(shape, dtype, tuple(drawn), self.pick(LAYOUTS), seed)

    def seed(self) -> int:
        return self.integer(0, 9999)


def resized(shape: Shape, dim: int, size: int) -> Shape:
    """`shape` with another size in `dim`, if it has that dimension."""
    if not -len(shape) <= dim < len(shape):
        return shape
    return tuple(size if d == dim % len(shape) else old for d, old in enumerate(shape))


def size_along(shape: Shape, dim: int) -> int:
    return shape[dim] if -len(shape) <= dim < len(shape) else 1

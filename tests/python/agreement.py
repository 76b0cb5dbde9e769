"""Runs one example in both libraries, and holds Weft's answer against PyTorch's."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch
import weft
from differences import is_listed
from inputs import LAYOUTS, Input, for_torch, for_weft, name_of
from table import Call, Row

# For one rounded function, and for a sum or a chain of them.
TOLERANCES = {
    torch.float64: (2e-15, 1e-12),
    torch.float32: (1e-6, 1e-5),
    torch.float16: (1e-3, 4e-3),
    torch.bfloat16: (8e-3, 3e-2),
}
Widening = Callable[[torch.Tensor], torch.Tensor]


def magnitudes(x: torch.Tensor) -> torch.Tensor:
    return x.double().abs()


@dataclass
class Answer:
    """One library's results and gradients, as PyTorch tensors, or else why it refused."""

    results: list[torch.Tensor]
    tracked: list[bool]
    gradients: list[torch.Tensor]
    refusal: Exception | None = None
    backward_refusal: Exception | None = None


def as_torch(x: Any) -> torch.Tensor:
    return torch.tensor(x) if isinstance(x, bool) else torch.from_dlpack(x.detach())


def answer(row: Row, call: Call, library: Any, widen: Widening | None = None) -> Answer:
    """With `widen`, PyTorch works on what that makes of each operand."""
    leaves = []

    def tensor(x: Input) -> Any:
        if library is weft:
            return for_weft(x)
        if widen and x.dtype != torch.bool and isinstance(x.values, str):
            return widen(x.arranged()).detach().requires_grad_(x.requires_grad)
        return for_torch(x)

    def argument(value: Any) -> Any:
        if isinstance(value, Input):
            made = tensor(value)
            if value.requires_grad:
                leaves.append(made)
            return made
        if isinstance(value, torch.dtype):
            return getattr(library, name_of(value))
        return type(value)(map(argument, value)) if isinstance(value, list | tuple) else value

    args = argument(call.args)
    kwargs = {name: argument(value) for name, value in call.kwargs.items()}
    # Anything else that Weft raises, such as a TypeError from the bindings, fails the test.
    refusals = weft.Error if library is weft else Exception
    try:
        with warnings.catch_warnings(action="ignore"):
            returned = row.function(library)(*args, **kwargs)
    except refusals as error:
        return Answer([], [], [], refusal=error)

    results = list(returned) if isinstance(returned, list | tuple) else [returned]
    tracked = [getattr(y, "requires_grad", False) for y in results]
    found = Answer([as_torch(y) for y in results], tracked, [])
    if leaves and any(tracked):
        try:
            found.gradients = gradients(library, results, leaves, widen)
        except refusals as error:
            found.backward_refusal = error
    return found


def gradients(
    library: Any, results: list[Any], leaves: list[Any], widen: Widening | None = None
) -> list[torch.Tensor]:
    """Of a weighted sum of the results. The weights are exact in every dtype."""
    outputs = [y for y in results if y.requires_grad]
    weights = []
    for i, y in enumerate(outputs):
        shape = tuple(y.shape)
        layout = LAYOUTS[(i + sum(shape)) % len(LAYOUTS)]
        weight = Input(shape, getattr(torch, name_of(y.dtype)), "weights", layout, i).arranged()
        weights.append(widen(weight).to(y.dtype) if widen else library.from_dlpack(weight))
    grad = weft.grad if library is weft else torch.autograd.grad
    found = grad(outputs, leaves, weights, allow_unused=True)
    pairs = zip(found, leaves, strict=True)
    return [torch.zeros_like(as_torch(x)) if g is None else as_torch(g) for g, x in pairs]


def near(got: torch.Tensor, want: torch.Tensor, match: str, dtype: torch.dtype) -> torch.Tensor:
    """Which elements agree. NaNs and infinities must be the same ones."""
    if not got.is_floating_point():
        return got == want
    a, b = got.double(), want.double()
    same = (a == b) | (a.isnan() & b.isnan())
    if match == "exact":
        return same & ((a != 0) | (a.signbit() == b.signbit()))
    size = b.abs().nan_to_num(0, 0)
    if match == "relative":
        near_enough = (a - b).abs() <= TOLERANCES[dtype][0] * size.clamp(torch.finfo(dtype).tiny)
        return near_enough & ((a != 0) | (b != 0) | (a.signbit() == b.signbit())) | same & (a != 0)
    typical = max(1.0, size.median().item()) if size.numel() else 1.0
    return same | ((a - b).abs() <= TOLERANCES[dtype][1] * size.clamp(typical))


def mismatch(
    got: torch.Tensor,
    want: torch.Tensor,
    match: str,
    precision: torch.dtype | None = None,
    widened: Callable[[Widening], torch.Tensor | None] = lambda _: None,
) -> str | None:
    """How `got` differs. Where PyTorch's rounding shows, its float64 answer counts too."""
    if got.shape != want.shape:
        return f"shape {tuple(got.shape)}, not {tuple(want.shape)}"
    if got.dtype != want.dtype:
        return f"dtype {got.dtype}, not {want.dtype}"
    if match == "shape":
        return None
    good = near(got, want, match, precision or got.dtype)
    if not good.all() and match != "exact" and (truth := widened(torch.Tensor.double)) is not None:
        good |= near(got, truth.to(got.dtype), match, precision or got.dtype)
        if (
            match == "products"
            and got.element_size() == 2
            and (terms := widened(magnitudes)) is not None
        ):
            # Each step of a half product is rounded, by an amount that follows its terms' sizes.
            good |= (got - truth).abs() <= torch.finfo(got.dtype).eps * terms.nan_to_num(0, 0)
    if good.all():
        return None
    at = tuple((~good).nonzero()[0].tolist())
    return f"value {got[at].item()} at {at}, not {want[at].item()} ({(~good).sum()} differ)"


def coarsest(tensors: list[torch.Tensor]) -> torch.dtype:
    dtypes = [x.dtype for x in tensors if x.is_floating_point()]
    return max(dtypes, key=lambda dtype: torch.finfo(dtype).eps)


def one_sided(ours: Exception | None, theirs: Exception | None) -> str | None:
    if (ours is None) == (theirs is None):
        return None
    return f"only Weft refuses: {ours}" if ours else f"only PyTorch refuses: {theirs}"


def disagreement(row: Row, call: Call) -> str | None:
    ours, theirs = answer(row, call, weft), answer(row, call, torch)
    if how := one_sided(ours.refusal, theirs.refusal):
        return how
    if len(ours.results) != len(theirs.results):
        return f"{len(ours.results)} results, not {len(theirs.results)}"

    @cache
    def truth(widen: Widening) -> Answer:
        return answer(row, call, torch, widen)

    def widened(part: str, i: int) -> Callable[[Widening], torch.Tensor | None]:
        """Only for real results: integers are exact, overflow and all."""
        is_real = all(y.is_floating_point() or y.dtype == torch.bool for y in theirs.results)
        return lambda widen: next(iter(getattr(truth(widen), part)[i:]), None) if is_real else None

    for i, (got, want) in enumerate(zip(ours.results, theirs.results, strict=True)):
        if how := mismatch(got, want, row.match, None, widened("results", i)):
            return f"result {i} has {how}"
    if ours.tracked != theirs.tracked:
        return f"requires_grad is {ours.tracked}, not {theirs.tracked}"
    if how := one_sided(ours.backward_refusal, theirs.backward_refusal):
        return f"in the backward pass, {how}"
    for i, (got, want) in enumerate(zip(ours.gradients, theirs.gradients, strict=True)):
        precision = coarsest([got, *ours.results])
        match = "products" if row.match == "products" else "summed"
        if how := mismatch(got, want, match, precision, widened("gradients", i)):
            return f"gradient {i} has {how}"
    return None


def unlisted_disagreement(row: Row, call: Call) -> str | None:
    how = disagreement(row, call)
    return None if how is None or is_listed(row.name, call, how) else how

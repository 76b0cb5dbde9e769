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
    second_gradients: list[torch.Tensor] | Exception | None = None


def as_torch(x: Any) -> torch.Tensor:
    return torch.tensor(x) if isinstance(x, bool) else torch.from_dlpack(x.detach())


def answer(row: Row, call: Call, library: Any, widen: Widening | None = None) -> Answer:
    """With `widen`, PyTorch works on what that makes of each operand."""
    leaves = []

    def tensor(x: Input) -> Any:
        if library is weft:
            return for_weft(x)
        if widen and x.is_operand():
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
    if found.gradients and not widen and is_smooth(call):
        try:
            found.second_gradients = second_gradients(library, results, leaves)
        except refusals as error:
            found.second_gradients = error
    return found


def differentiate(
    library: Any, results: list[Any], leaves: list[Any], widen: Widening | None, **options: bool
) -> list[Any]:
    """A weighted sum of the results. The weights are exact in every dtype."""
    outputs = {i: y for i, y in enumerate(results) if y is not None and y.requires_grad}
    if not outputs:
        return [None] * len(leaves)
    weights = []
    for i, y in outputs.items():
        shape = tuple(y.shape)
        layout = LAYOUTS[(i + sum(shape)) % len(LAYOUTS)]
        weight = Input(shape, getattr(torch, name_of(y.dtype)), "weights", layout, i).arranged()
        weights.append(widen(weight).to(y.dtype) if widen else library.from_dlpack(weight))
    grad = weft.grad if library is weft else torch.autograd.grad
    return list(
        grad([*outputs.values()], leaves, weights, allow_unused=True, retain_graph=True, **options)
    )


def or_zeros(found: list[Any], leaves: list[Any]) -> list[torch.Tensor]:
    pairs = zip(found, leaves, strict=True)
    return [torch.zeros_like(as_torch(x)) if g is None else as_torch(g) for g, x in pairs]


def gradients(
    library: Any, results: list[Any], leaves: list[Any], widen: Widening | None = None
) -> list[torch.Tensor]:
    return or_zeros(differentiate(library, results, leaves, widen), leaves)


def second_gradients(library: Any, results: list[Any], leaves: list[Any]) -> list[torch.Tensor]:
    """Of the squared results, so that the backward pass of a linear op is differentiated too."""
    squares = [y * y for y in results if y.requires_grad]
    first = differentiate(library, squares, leaves, None, create_graph=True)
    return gradients(library, first, leaves)


def is_smooth(call: Call) -> bool:
    """Whether the example is precise enough, and far enough from kinks, for second gradients."""
    operands = [x for x in call.inputs() if x.is_operand()]
    dtypes = {call.kwargs.get("dtype", torch.float64), *(x.dtype for x in operands)}
    distinct = all(x.values == "real" and x.layout != "expanded" for x in operands)
    return dtypes == {torch.float64} and distinct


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

    # Integers are exact, overflow and all, so float64 has nothing to say about them.
    is_real = all(y.is_floating_point() or y.dtype == torch.bool for y in theirs.results)

    @cache
    def truth(widen: Widening) -> Answer:
        return answer(row, call, torch, widen)

    def widened(part: str, i: int) -> Callable[[Widening], torch.Tensor | None]:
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
    return second_disagreement(ours, theirs)


def second_disagreement(ours: Answer, theirs: Answer) -> str | None:
    """Weft has a second derivative wherever PyTorch has one."""
    if not isinstance(theirs.second_gradients, list):
        return None
    if not isinstance(ours.second_gradients, list):
        return f"only Weft refuses a second gradient: {ours.second_gradients}"
    pairs = zip(ours.second_gradients, theirs.second_gradients, strict=True)
    for i, (got, want) in enumerate(pairs):
        if how := mismatch(got, want, "summed", coarsest([got, *ours.results])):
            return f"second gradient {i} has {how}"
    return None


def unlisted_disagreement(row: Row, call: Call) -> str | None:
    how = disagreement(row, call)
    return None if how is None or is_listed(row.name, call, how) else how

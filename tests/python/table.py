"""What a row of the table of ops is."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
import weft
from inputs import Draw, Input


class Call:
    """The arguments of one example."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.args = args
        self.kwargs = kwargs

    def __repr__(self) -> str:
        named = [f"{name}={value!r}" for name, value in self.kwargs.items()]
        return f"Call({', '.join([*map(repr, self.args), *named])})"

    def inputs(self) -> list[Input]:
        def within(value: Any) -> Iterator[Input]:
            if isinstance(value, Input):
                yield value
            elif isinstance(value, list | tuple):
                for entry in value:
                    yield from within(entry)

        return list(within([*self.args, *self.kwargs.values()]))


@dataclass(frozen=True)
class Row:
    name: str
    draw: Callable[[Draw], Call]
    # "exact": the same bits. "relative": each element is near, for its own size.
    # "summed": near for the size of a typical element, or of 1, since terms may cancel.
    # "products": the same, or for half types within one rounding of the sum of the terms' sizes.
    # "shape": only the shape and dtype, since the values are random or not set.
    match: str = "summed"
    # By default, the function of this name in each library.
    in_weft: Callable[..., Any] | None = None
    in_torch: Callable[..., Any] | None = None

    def function(self, library: Any) -> Callable[..., Any]:
        if library is weft:
            return self.in_weft or getattr(weft, self.name)
        home = torch if hasattr(torch, self.name) else torch.nn.functional
        return self.in_torch or getattr(home, self.name)


def rows(names: str, draw: Callable[[Draw], Call], match: str = "summed") -> list[Row]:
    return [Row(name, draw, match) for name in names.split()]


def shared(name: str, draw: Callable[[Draw], Call], match: str, call: Callable[..., Any]) -> Row:
    """A row for an operator or a method, which is spelled the same in both libraries."""
    return Row(name, draw, match, call, call)


def method(name: str, draw: Callable[[Draw], Call], match: str = "exact") -> Row:
    return shared(name, draw, match, lambda x, *args, **kwargs: getattr(x, name)(*args, **kwargs))


def write(name: str, draw: Callable[[Draw], Call], match: str = "exact") -> Row:
    """A method that writes, called on a clone so that autograd allows it."""

    def call(x: Any, *args: Any, **kwargs: Any) -> Any:
        copy = x.clone()
        getattr(copy, name)(*args, **kwargs)
        return copy

    return shared(name, draw, match, call)

"""Random programs of views and writes, run a line at a time in both libraries."""

import math
from typing import Any

import torch
import weft
from agreement import as_torch, gradients, mismatch
from hypothesis import given, note, settings
from hypothesis import strategies as st
from inputs import Draw, Input, Shape, for_torch, for_weft
from rows_shapes import new_shape, subscript


class Program:
    """Variables of the same names in each library, where `lib` is the library."""

    def __init__(self, d: Draw) -> None:
        self.d = d
        self.ours: dict[str, Any] = {"lib": weft}
        self.theirs: dict[str, Any] = {"lib": torch}
        self.lines: list[str] = []
        self.variables: list[str] = []
        self.leaves: list[str] = []

    def given(self, x: Input) -> str:
        name = f"in{len(self.lines)}"
        self.lines.append(f"{name} = {x}")
        self.ours[name], self.theirs[name] = for_weft(x), for_torch(x)
        if x.requires_grad:
            self.leaves.append(name)
        return name

    def fresh(self, shape: Shape) -> str:
        return self.given(
            Input(shape, torch.float64, "real", "contiguous", self.d.seed(), self.d.flag())
        )

    def run(self, line: str) -> bool:
        """Whether the line ran. The libraries must agree on that, and on every variable after."""
        self.lines.append(line)
        refusals: list[Exception | None] = []
        for scope, refusal in (self.ours, weft.Error), (self.theirs, (RuntimeError, IndexError)):
            try:
                exec(line, scope)
                refusals.append(None)
            except refusal as error:
                refusals.append(error)
        for name in self.variables:
            # Until it is asked, PyTorch takes a view for a leaf after its base becomes tracked.
            _ = self.theirs[name].is_leaf
        assert (refusals[0] is None) == (refusals[1] is None), f"one refuses: {refusals}"
        return refusals[0] is None

    def define(self, expression: str) -> None:
        name = f"x{len(self.variables)}"
        if self.run(f"{name} = {expression}"):
            self.variables.append(name)

    def source(self, shape: Shape) -> str:
        """Something to write. A variable is cloned, since PyTorch leaves overlap undefined."""
        fitting = [
            name
            for name in self.variables
            if self.theirs[name].numel() == math.prod(shape) or self.theirs[name].dim() == 0
        ]
        if fitting and self.d.flag():
            name = self.d.pick(fitting)
            return f"{name}.clone()" + (f".reshape({shape})" if self.theirs[name].dim() else "")
        return self.fresh(tuple(1 if self.d.rarely() else size for size in shape))

    def index(self, shape: Shape, tensors: bool) -> str:
        entries = subscript(self.d, shape, tensors)
        return (
            "(" + "".join(f"{self.given(e) if isinstance(e, Input) else e}," for e in entries) + ")"
        )

    def valid_index(self, shape: Shape, tensors: bool) -> tuple[str, torch.Tensor]:
        """An index and the places it names. PyTorch may stop halfway through a wrong write."""
        index = self.index(shape, tensors)
        places = torch.arange(math.prod(shape)).reshape(shape)
        try:
            return index, places[eval(index, self.theirs)]
        except (IndexError, RuntimeError):
            return "...", places

    def view(self, x: str, shape: Shape) -> str:
        d, rank = self.d, len(shape)
        kind = d.pick(["index", "index", "transpose", "permute", "reshape", "diagonal", "unit"])
        if kind == "transpose":
            return f"{x}.transpose({d.dim(rank)}, {d.dim(rank)})"
        if kind == "permute":
            return f"{x}.permute({d.order(rank)})"
        if kind == "reshape":
            return f"{x}.{d.pick(['view', 'reshape'])}({new_shape(d, shape)})"
        if kind == "diagonal":
            return f"lib.diagonal({x}, {d.integer(-1, 1)}, {d.dim(rank)}, {d.dim(rank)})"
        if kind == "unit":
            return d.pick([f"{x}.squeeze()", f"{x}.unsqueeze({d.dim(rank + 1)})", f"{x}.flatten()"])
        return f"{x}[{self.index(shape, tensors=False)}]"

    def copy(self, x: str, shape: Shape) -> str:
        """Nothing that autograd saves here has a name, so no later write can spoil it."""
        kind = self.d.pick(["clone", "sine", "pick", "sum", "expand"])
        if kind == "pick":
            return f"{x}[{self.valid_index(shape, tensors=True)[0]}].clone().contiguous()"
        return {
            "clone": f"{x}.contiguous().clone()",
            "sine": f"lib.sin({x}.clone()).contiguous() * 2",
            "sum": f"lib.sum({x})",
            "expand": f"{x}.expand({(2, *shape)}).contiguous() + 1",
        }[kind]

    def write(self, x: str, shape: Shape) -> str:
        d = self.d
        kind = d.pick(["copy_", "add_", "mul_", "sub_", "fill", "set", "set", "update"])
        if kind == "fill":
            return f"{x}.fill_({d.number()})"
        if kind.endswith("_"):
            return f"{x}.{kind}({self.source(shape)})"
        index, places = self.valid_index(shape, tensors=d.flag())
        # PyTorch leaves open which value a place gets when it is named twice.
        if d.rarely() or places.unique().numel() < places.numel():
            return f"{x}[{index}] = {d.number()}"
        source = self.source(tuple(places.shape))
        if kind == "set":
            return f"{x}[{index}] = {source}"
        # This is `x[index] += source`, asking for `is_leaf` halfway as `run` does.
        update = f"part {d.pick(['+=', '*='])} {source}"
        return f"part = {x}[{index}]; {update}; {x}.is_leaf; {x}[{index}] = part"

    def step(self) -> None:
        x = self.variables[-1] if self.d.flag() else self.d.pick(self.variables)
        shape = tuple(self.theirs[x].shape)
        kind = self.d.pick(["view", "write", "view", "write", "copy"])
        if kind == "write":
            self.run(self.write(x, shape))
            self.compare_values()
        elif len(shape) < 7:
            self.define(self.view(x, shape) if kind == "view" else self.copy(x, shape))

    def compare_values(self) -> None:
        for name in self.variables:
            how = mismatch(as_torch(self.ours[name]), as_torch(self.theirs[name]), "summed")
            assert how is None, f"{name} has {how}"

    def compare_gradients(self) -> None:
        for name in self.variables:
            assert self.ours[name].requires_grad == self.theirs[name].requires_grad, name
        if not any(self.theirs[name].requires_grad for name in self.variables):
            return
        ours, theirs = (
            gradients(s["lib"], [s[x] for x in self.variables], [s[x] for x in self.leaves])
            for s in (self.ours, self.theirs)
        )
        for name, got, want in zip(self.leaves, ours, theirs, strict=True):
            how = mismatch(got, want, "summed")
            assert how is None, f"the gradient of {name} has {how}"

    def check(self) -> None:
        shape = tuple(self.d.integer(1, 4) for _ in range(self.d.integer(1, 3)))
        self.define(self.fresh(shape) + ("" if self.d.rarely() else ".clone()"))
        for _ in range(self.d.integer(2, 12)):
            self.step()
        self.compare_values()
        self.compare_gradients()


@settings(max_examples=10 * settings().max_examples)
@given(st.data())
def test_programs(data: st.DataObject) -> None:
    program = Program(Draw(lambda least, most: data.conjecture_data.draw(st.integers(least, most))))
    try:
        program.check()
    finally:
        note("\n".join(program.lines))

"""What the bindings add to the ops: Python's protocols, errors, autograd, files and stubs."""

import ast
import re
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import safetensors.torch
import torch
import weft
from inputs import DTYPES, Input, for_torch, for_weft, name_of


def test_numbers_come_back_in_their_own_types() -> None:
    for number in True, 2**62 + 1, 0.5:
        x = weft.tensor([number])
        assert [(type(n), n) for n in (x.item(), x.tolist()[0])] == [(type(number), number)] * 2
    assert (int(weft.tensor(-2.7)), float(weft.tensor(3)), bool(weft.tensor(0.5))) == (-2, 3, True)


def test_properties() -> None:
    x = weft.zeros(2, 3, dtype=weft.int16).transpose(0, 1)
    assert (x.shape, x.size(), x.size(-1), x.stride(), len(x)) == ((3, 2), (3, 2), 2, (1, 3), 3)
    assert (x.dtype, x.device, x.ndim, x.numel()) == (weft.int16, "cpu", 2, 6)
    assert x.to("meta").device == "meta"
    assert repr(weft.tensor([1, 2])) == "tensor([1, 2])"


def test_tensors_iterate_and_hash() -> None:
    x = weft.arange(4).view(2, 2)
    assert [row.tolist() for row in x] == [[0, 1], [2, 3]]
    assert {x: "kept"}[x] == "kept"
    assert (x == None) is False  # noqa: E711


def test_a_write_returns_the_same_object() -> None:
    x = alias = weft.ones(2)
    x += 1
    x **= 3
    x //= 3
    assert x is alias
    assert x.fill_(1).add_(1).uniform_().requires_grad_() is x


def test_numpy_numbers_and_arrays_are_arguments() -> None:
    x = weft.arange(np.int64(4))
    assert (np.float32(0.5) * x).tolist() == [0, 0.5, 1, 1.5]
    assert (x[np.int32(1)].item(), x[np.array([3, 0])].tolist()) == (1, [3, 0])
    array = np.ones(2)
    copy = weft.tensor(array)
    array[0] = 5
    assert (copy.dtype, copy.tolist()) == (weft.float64, [1, 1])


def test_several_results_have_names() -> None:
    best = weft.max(weft.tensor([1, 9, 3]), dim=0)
    assert (best.values.item(), best.indices.item()) == (9, 1)


def test_the_extra_keywords() -> None:
    assert weft.round(weft.tensor([0.5, -2.5]), halves="away").tolist() == [1, -3]
    assert weft.linspace(0, 1, 4, endpoint=False).tolist() == [0, 0.25, 0.5, 0.75]


def endless_list() -> list[Any]:
    inside: list[Any] = []
    inside.append(inside)
    return inside


@pytest.mark.parametrize(
    ("mistake", "error", "phrase"),
    [
        (lambda x: x @ x, weft.ShapeError, "matmul"),
        (lambda x: x & x, weft.DTypeError, "float32"),
        (lambda x: x + x.to("meta"), weft.DeviceError, "meta"),
        (lambda x: x.to("gpu"), weft.DeviceError, "gpu"),
        (lambda x: x[2], IndexError, "out of range"),
        (lambda x: x[0.5], weft.IndexError, "float"),
        (lambda x: x[2**70], weft.IndexError, "int64"),
        (lambda x: x[::-1], weft.IndexError, "step"),
        (lambda x: x[0, 0].backward(), weft.AutogradError, "backward"),
        (lambda x: bool(x), weft.Error, "item"),
        (lambda x: list(x[0, 0]), TypeError, "0-d"),
        (lambda x: x + torch.ones(1), TypeError, "unsupported operand"),
        (lambda x: weft.sum(x, True), TypeError, "sum"),
        (lambda x: weft.gelu(x, approximate="fast"), weft.Error, "'fast'; use one of 'none'"),
        (lambda x: weft.zeros([1] * 13), weft.ShapeError, "12"),
        (lambda x: weft.empty(2**55), MemoryError, "."),
        (lambda x: weft.tensor([[1], [2, 3]]), weft.ShapeError, "ragged"),
        (lambda x: weft.tensor(["1"]), TypeError, "str"),
        (lambda x: weft.tensor(endless_list()), weft.ShapeError, "limit of 12"),
    ],
)
def test_mistakes(mistake: Callable[[Any], Any], error: type[Exception], phrase: str) -> None:
    with pytest.raises(error, match=phrase):
        mistake(weft.ones(2, 3))


def test_backward_accumulates() -> None:
    x = weft.tensor([1.0, 2.0], requires_grad=True)
    y = x * x
    y.backward(weft.tensor([1.0, 10.0]), retain_graph=True)
    weft.sum(y).backward()
    assert x.grad.tolist() == [4, 44]
    x.grad = None
    assert x.grad is None


def test_grad_gives_higher_derivatives_and_none_for_unused_inputs() -> None:
    x, unused = (weft.tensor(2.0, requires_grad=True) for _ in range(2))
    (slope,) = weft.grad(x**3, x, create_graph=True)
    curve, nothing = weft.grad([slope], [x, unused], [None], allow_unused=True)
    assert (slope.item(), curve.item(), nothing) == (12, 12, None)


def test_grad_modes_nest_decorate_and_survive_errors() -> None:
    x = weft.ones(1, requires_grad=True)
    with pytest.raises(KeyError), weft.no_grad():
        with weft.enable_grad():
            assert (x * 2).requires_grad
        assert not (x * 2).requires_grad
        raise KeyError
    assert weft.no_grad()(weft.is_grad_enabled)() is False
    assert weft.is_grad_enabled()


def test_other_threads_run_during_an_op() -> None:
    """The interpreter never switches by itself here, so only the op can let the thread in."""
    x = weft.ones(256, 256)
    go, ran = threading.Event(), threading.Event()

    def report() -> None:
        go.wait()
        ran.set()

    thread = threading.Thread(target=report)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        thread.start()
        go.set()
        assert any((x @ x, ran.is_set())[1] for _ in range(10_000))
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def test_files_pass_both_ways(tmp_path: Path) -> None:
    inputs = {name_of(dtype): Input((2, 3), dtype, layout="permuted") for dtype in DTYPES}
    expected = {name: for_torch(x).contiguous() for name, x in inputs.items()}

    ours = tmp_path / "ours.safetensors"
    weft.save({name: for_weft(x) for name, x in inputs.items()}, ours, metadata={"by": "é"})
    torch.testing.assert_close(safetensors.torch.load_file(ours), expected, rtol=0, atol=0)
    assert weft.load_metadata(ours)["by"] == "é"

    theirs = tmp_path / "theirs.safetensors"
    safetensors.torch.save_file(expected, theirs)
    loaded = {name: torch.from_dlpack(x) for name, x in weft.load(str(theirs)).items()}
    torch.testing.assert_close(loaded, expected, rtol=0, atol=0)


def test_file_mistakes(tmp_path: Path) -> None:
    with pytest.raises(OSError, match="missing"):
        weft.load(tmp_path / "missing\udcff")
    with pytest.raises(TypeError, match="'w'"):
        weft.save({"w": torch.ones(1)}, tmp_path / "never")
    assert list(tmp_path.iterdir()) == []


def test_every_file_function_is_bound() -> None:
    header = (Path(__file__).parents[2] / "include/weft/io/files.h").read_text()
    names = set(re.findall(r"WEFT_API [^(;{]* (\w+)\(", header))
    assert {"save", "load"} <= names <= set(dir(weft))


def test_the_stubs_name_everything_in_python_types() -> None:
    text = Path(weft._core.__file__).with_name("_core.pyi").read_text()
    stubbed = {
        ast.unparse(node.target) if isinstance(node, ast.AnnAssign) else getattr(node, "name", None)
        for node in ast.parse(text).body
    }
    assert {name for name in dir(weft._core) if not name.startswith("_")} <= stubbed
    assert "::" not in text

"""Sharing memory with PyTorch and NumPy."""

import gc
import weakref
from typing import Any

import numpy as np
import pytest
import torch
import weft
from inputs import DTYPES, LAYOUTS, Input, name_of


@pytest.mark.parametrize("dtype", DTYPES, ids=name_of)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_both_ways_share_memory(dtype: torch.dtype, layout: str) -> None:
    source = Input((3, 4, 2), dtype, layout=layout, seed=1).arranged()
    x = weft.from_dlpack(source)
    assert (name_of(x.dtype), x.stride()) == (name_of(dtype), source.stride())
    assert x.tolist() == source.tolist()

    back = torch.from_dlpack(x[1:])
    assert (back.dtype, back.stride()) == (dtype, source.stride())
    assert back.data_ptr() == source[1:].data_ptr()


@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3)])
def test_empty_and_0d(shape: tuple[int, ...]) -> None:
    assert weft.from_dlpack(np.ones(shape)).tolist() == np.ones(shape).tolist()
    assert np.array_equal(np.from_dlpack(weft.ones(shape)), np.ones(shape))
    assert torch.equal(torch.from_dlpack(weft.ones(shape)), torch.ones(shape))


def test_writes_reach_the_other_side() -> None:
    array = np.zeros(3)
    weft.from_dlpack(array)[1] = 5
    assert array.tolist() == [0, 5, 0]
    x = weft.zeros(3)
    torch.from_dlpack(x)[2] = 7
    assert x.tolist() == [0, 0, 7]


def test_the_owner_lives_as_long_as_the_last_view() -> None:
    array = np.arange(6.0)
    owner = weakref.ref(array)
    view = torch.from_dlpack(weft.from_dlpack(array)[2:])
    del array
    gc.collect()
    assert owner() is not None
    assert view.tolist() == [2, 3, 4, 5]
    del view
    assert owner() is None


def test_backward_may_free_the_owner_without_the_gil() -> None:
    array = np.arange(3.0)
    owner = weakref.ref(array)
    w = weft.ones(3, dtype=weft.float64, requires_grad=True)
    loss = weft.sum(w * weft.from_dlpack(array))
    del array
    assert owner() is not None
    loss.backward()
    assert owner() is None
    assert w.grad.tolist() == [0, 1, 2]


def test_a_read_only_array_gives_a_frozen_tensor() -> None:
    array = np.arange(3.0)
    array.flags.writeable = False
    x = weft.from_dlpack(array)
    assert x.is_frozen()
    with pytest.raises(weft.Error, match="frozen"):
        x.zero_()
    assert array.tolist() == [0, 1, 2]


def test_a_frozen_tensor_leaves_as_a_copy() -> None:
    x = weft.ones(3).freeze()
    torch.from_dlpack(x).zero_()
    assert x.tolist() == [1, 1, 1]
    with pytest.raises(BufferError, match="frozen"):
        x.__dlpack__(copy=False)


def test_a_copy_can_be_asked_for() -> None:
    x = weft.ones(3)
    np.from_dlpack(x, copy=True)[0] = 0
    assert x.tolist() == [1, 1, 1]


def test_exporting_is_not_a_write() -> None:
    x = weft.zeros(2, requires_grad=True)
    y = weft.exp(x)
    np.from_dlpack(y.detach())
    weft.sum(y).backward()
    assert x.grad.tolist() == [1, 1]


def test_tensors_that_require_a_gradient_are_refused() -> None:
    with pytest.raises(BufferError, match="detach"):
        torch.from_dlpack(weft.ones(2, requires_grad=True))
    with pytest.raises(BufferError, match="detach"):
        weft.from_dlpack(torch.ones(2, requires_grad=True))


def test_a_meta_tensor_is_refused() -> None:
    with pytest.raises(BufferError, match="meta"):
        np.from_dlpack(weft.ones(2, device="meta"))


def test_a_capsule_is_taken_once() -> None:
    capsule = torch.arange(3).__dlpack__()
    assert weft.from_dlpack(capsule).tolist() == [0, 1, 2]
    with pytest.raises(weft.Error, match="has been used"):
        weft.from_dlpack(capsule)


def test_a_producer_from_before_dlpack_1() -> None:
    class Old:
        def __dlpack__(self, stream: None = None) -> Any:
            return np.arange(2).__dlpack__()

    assert weft.from_dlpack(Old()).tolist() == [0, 1]


def test_a_negative_stride_is_harmless_on_one_entry() -> None:
    assert weft.from_dlpack(np.arange(6).reshape(2, 3)[::-1, ::2][:1]).tolist() == [[3, 5]]


@pytest.mark.parametrize(
    ("array", "error", "phrase"),
    [
        (np.arange(3)[::-1], weft.ShapeError, "negative stride"),
        (np.ones(2, np.complex64), weft.DTypeError, "no dtype"),
        (np.ones(2, np.uint32), weft.DTypeError, "no dtype"),
        (np.ones((1,) * 13), weft.ShapeError, "12"),
        (np.zeros(9, np.uint8)[1:].view(np.float32), weft.Error, "align"),
        ([1, 2], TypeError, "no __dlpack__"),
    ],
)
def test_what_cannot_be_shared(array: Any, error: type[Exception], phrase: str) -> None:
    with pytest.raises(error, match=phrase):
        weft.from_dlpack(array)

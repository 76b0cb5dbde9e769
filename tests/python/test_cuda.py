"""The CUDA bindings and DLPack, on the emulated plug-in.

Its memory is the host's, and a stream's work runs only when something waits for it. So to look at
an address shows whether a wait was asked for. Another library's stream is played by that of cuda:1.
"""

import ctypes
import weakref
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import weft

CPU, CUDA = 1, 2


@pytest.fixture(autouse=True)
def emulated(monkeypatch: pytest.MonkeyPatch) -> None:
    folder = Path(weft.__file__).parents[2] / "tests/emulator"
    if not (folder / "libweft_cuda.so").exists():
        pytest.skip("./run test builds the emulated plug-in, where there is a CUDA toolkit")
    monkeypatch.setenv("WEFT_PLUGIN_DIR", str(folder))
    assert weft.cuda_device_count() == 2


def address_in(capsule: Any) -> int:
    """A capsule from before DLPack 1 starts with the address of its elements."""
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    start = pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    return ctypes.c_size_t.from_address(start).value


def floats_at(address: int, count: int) -> list[float]:
    return list((ctypes.c_float * count).from_address(address))


class Producer:
    """Another library's array, which notes what it is asked."""

    def __init__(self, tensor: Any):
        self.tensor = tensor
        self.asked: dict[str, Any] = {}

    def __dlpack_device__(self) -> Any:
        return self.tensor.__dlpack_device__()

    def __dlpack__(self, **keywords: Any) -> Any:
        self.asked = keywords
        return self.tensor.__dlpack__(**keywords)


class OldProducer(Producer):
    def __dlpack__(self, stream: int | None = None) -> Any:  # type: ignore[override]
        return super().__dlpack__(stream=stream)


def test_devices() -> None:
    assert weft.best_device() == "cuda:0"
    assert weft.ones(1, device="cuda:1").__dlpack_device__() == (CUDA, 1)
    assert weft.ones(1).__dlpack_device__() == (CPU, 0)
    with pytest.raises(weft.DeviceError, match="cuda:2"):
        weft.synchronize("cuda:2")


def test_the_consumers_stream_waits_unless_it_declines() -> None:
    x = weft.zeros(3, device="cuda:0")
    weft.synchronize("cuda:0")
    x.fill_(7)
    address = address_in(x.__dlpack__(stream=-1))
    weft.synchronize("cuda:1")
    assert floats_at(address, 3) == [0, 0, 0]

    x.__dlpack__(stream=weft.cuda_stream("cuda:1"))
    assert floats_at(address, 3) == [0, 0, 0], "the host must not wait"
    weft.synchronize("cuda:1")
    assert floats_at(address, 3) == [7, 7, 7]


def test_the_consumers_stream_waits_for_a_copy_too() -> None:
    frozen = weft.full([2], 5.0, device="cuda:0").freeze()
    capsule = frozen.__dlpack__(stream=weft.cuda_stream("cuda:1"))
    weft.synchronize("cuda:1")
    assert floats_at(address_in(capsule), 2) == [5, 5]


@pytest.mark.parametrize("stream", [None, 1, 2])
def test_a_capsule_for_a_default_stream(stream: int | None) -> None:
    x = weft.arange(3, device="cuda:1")
    assert weft.from_dlpack(x.__dlpack__(stream=stream)).tolist() == [0, 1, 2]


@pytest.mark.parametrize(("device", "stream"), [("cuda", 0), ("cuda", -2), ("cpu", 1)])
def test_a_stream_outside_the_protocol_is_refused(device: str, stream: int) -> None:
    with pytest.raises(ValueError, match=f"stream {stream} means nothing"):
        weft.ones(1, device=device).__dlpack__(stream=stream)


@pytest.mark.parametrize("kind", [Producer, OldProducer])
def test_a_producer_is_told_wefts_stream(kind: type[Producer]) -> None:
    producer = kind(weft.zeros(2, 3, device="cuda:1").transpose(0, 1))
    x = weft.from_dlpack(producer)
    assert producer.asked["stream"] == weft.cuda_stream("cuda:1")
    assert (x.device, x.stride()) == ("cuda:1", (1, 3))
    x[1] = 4
    assert producer.tensor.tolist() == [[0, 0], [4, 4], [0, 0]]


def test_a_producer_on_the_cpu_is_told_no_stream() -> None:
    producer = Producer(np.ones(2))
    weft.from_dlpack(producer)
    assert "stream" not in producer.asked


def test_device_memory_lives_as_long_as_the_consumer() -> None:
    before = weft.memory_stats("cuda:1").allocated_bytes
    x = weft.ones(256, device="cuda:1")
    handle, shared = weakref.ref(x), weft.from_dlpack(x)
    del x
    assert handle() is None
    assert weft.memory_stats("cuda:1").allocated_bytes == before + 1024
    assert shared[255].item() == 1
    del shared
    assert weft.memory_stats("cuda:1").allocated_bytes == before


def test_another_device_gets_a_copy() -> None:
    x = weft.arange(3, device="cuda")
    assert np.from_dlpack(x, device="cpu").tolist() == [0, 1, 2]
    assert weft.from_dlpack(x.__dlpack__(dl_device=(CUDA, 1))).device == "cuda:1"
    with pytest.raises(BufferError, match="another device"):
        x.__dlpack__(dl_device=(CPU, 0), copy=False)
    with pytest.raises(BufferError, match="dl_device"):
        x.__dlpack__(dl_device=(10, 0))


def test_streams_can_be_ordered_by_hand() -> None:
    x = weft.zeros(1, device="cuda:0")
    address = address_in(x.__dlpack__(stream=-1))
    x.fill_(3)
    weft.make_stream_wait(weft.cuda_stream("cuda:1"), "cuda:0")
    weft.synchronize("cuda:1")
    assert floats_at(address, 1) == [3]
    with pytest.raises(weft.DeviceError, match="wait_for_stream"):
        weft.wait_for_stream("cpu", 0)


def test_pinned_memory() -> None:
    x = weft.arange(3)
    assert (x.is_pinned(), x.pin_memory().is_pinned()) == (False, True)
    assert x.pin_memory().to("cuda").tolist() == [0, 1, 2]


def test_the_cache_and_the_peak() -> None:
    weft.ones(1 << 16, device="cuda:1")
    stats = weft.memory_stats("cuda:1")
    assert min(stats.peak_allocated_bytes, stats.cached_bytes) >= 1 << 18
    weft.empty_cache("cuda:1")
    weft.reset_peak_memory_stats("cuda:1")
    stats = weft.memory_stats("cuda:1")
    assert (stats.peak_allocated_bytes, stats.cached_bytes) == (stats.allocated_bytes, 0)


def test_the_settings() -> None:
    a = weft.full([1, 1], 1 + 2**-15, device="cuda")
    assert not weft.is_tf32_allowed() and weft.are_deterministic_algorithms_enabled()
    weft.set_allow_tf32(True)
    weft.use_deterministic_algorithms(False)
    try:
        assert (a @ a).item() == 1
        assert not weft.are_deterministic_algorithms_enabled()
    finally:
        weft.set_allow_tf32(False)
        weft.use_deterministic_algorithms(True)
    assert (a @ a).item() > 1

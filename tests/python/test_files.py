"""Files that pass between Weft and live NumPy and PyTorch."""

import itertools
import os
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.utils.serialization
import weft

NUMPY_DTYPES = ["?", "u1", "i1", "i2", "i4", "i8", "f2", "f4", "f8"]
SHAPES = [(), (0,), (5,), (0, 3), (2, 3, 4), (1,) * 11 + (2,)]


def arrays() -> dict[str, np.ndarray]:
    random = np.random.default_rng(0)
    return {
        f"é/{dtype} {shape}": random.integers(-100, 100, shape).astype(dtype)
        for dtype, shape in itertools.product(NUMPY_DTYPES, SHAPES)
    }


def assert_loads(path: Path, expected: dict[str, torch.Tensor]) -> None:
    loaded = {name: torch.from_dlpack(x) for name, x in weft.load(path).items()}
    assert list(loaded) == list(expected)
    torch.testing.assert_close(loaded, expected, rtol=0, atol=0)


@pytest.mark.parametrize("compress", [False, True])
def test_npz_passes_both_ways(tmp_path: Path, compress: bool) -> None:
    ours, theirs = tmp_path / "ours.npz", tmp_path / "theirs.npz"
    (np.savez_compressed if compress else np.savez)(theirs, **arrays())
    assert_loads(theirs, {name: torch.from_numpy(x) for name, x in arrays().items()})

    weft.save(weft.load(theirs), ours, compress=compress)
    with zipfile.ZipFile(ours) as archive:
        assert {member.date_time for member in archive.infolist()} == {(1980, 1, 1, 0, 0, 0)}
    with np.load(ours) as read:
        assert list(read) == list(arrays())
        for name, x in arrays().items():
            np.testing.assert_array_equal(read[name], x, strict=True)

    weft.save({}, ours, compress=compress)
    with np.load(ours) as read:
        assert list(read) == []


@pytest.mark.skipif(os.getenv("WEFT_HUGE_TESTS") != "1", reason="5 GiB; set WEFT_HUGE_TESTS=1")
def test_numpy_reads_past_four_gibibytes(tmp_path: Path) -> None:
    path, x = tmp_path / "huge.npz", np.zeros(5 * 2**29 + 1, np.uint8)
    x[-2:] = 3, 7
    weft.save({"a": weft.from_dlpack(x[:-1]), "b": weft.from_dlpack(x[1:])}, path)
    with np.load(path) as read:
        path.unlink()
        assert read["a"][5 * 2**29 - 2 :].tolist() == [0, 3]
        assert read["b"][5 * 2**29 - 2 :].tolist() == [3, 7]


@pytest.mark.parametrize("version", [1, 2, 3])
def test_npy_passes_both_ways(tmp_path: Path, version: int) -> None:
    path = tmp_path / "x.npy"
    for x, ending, order in itertools.product(arrays().values(), "<>", "CF"):
        with path.open("wb") as file:
            stored = x.astype(x.dtype.newbyteorder(ending), order=order)
            np.lib.format.write_array(file, stored, version=(version, 0))
        np.testing.assert_array_equal(np.from_dlpack(weft.load_tensor(path)), x, strict=True)
        if (version, ending, order) == (1, "<", "F"):
            weft.save(weft.load_tensor(path), path)
            np.testing.assert_array_equal(np.load(path), x, strict=True)


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_a_training_checkpoint_loads(tmp_path: Path, protocol: int) -> None:
    model = torch.nn.Sequential(*(torch.nn.Conv2d(2, 2, 3, padding=1) for _ in range(30)))
    model = model.to(memory_format=torch.channels_last)
    adam = torch.optim.Adam(model.parameters())
    schedule = torch.optim.lr_scheduler.MultiStepLR(adam, [1, 2])
    model(torch.ones(1, 2, 3, 3)).sum().backward()
    adam.step()
    parts = {"model": model, "optimizer": adam, "schedule": schedule}
    checkpoint = {name: part.state_dict() for name, part in parts.items()}
    extras = {"random": np.random.get_state(), "folder": tmp_path, "device": torch.device("cpu")}
    torch.save(checkpoint | extras, tmp_path / "é run.pth", pickle_protocol=protocol)

    expected = {f"model.{name}": x for name, x in model.state_dict().items()}
    for index, state in checkpoint["optimizer"]["state"].items():
        expected |= {f"optimizer.state.{index}.{name}": x for name, x in state.items()}
    assert_loads(tmp_path / "é run.pth", expected)
    assert list(weft.load(tmp_path / "é run.pth", prefix="model.")) == list(model.state_dict())


def test_a_file_without_checksums_loads(tmp_path: Path) -> None:
    with torch.utils.serialization.config.patch({"save.compute_crc32": False}):
        torch.save({"w": torch.ones(3)}, tmp_path / "w")
    assert_loads(tmp_path / "w", {"w": torch.ones(3)})


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_other_pytorch_files_are_named(tmp_path: Path) -> None:
    path, model, x = tmp_path / "w", torch.nn.Linear(1, 1), torch.ones(1)

    def assert_named(phrase: str) -> None:
        with pytest.raises(weft.IoError, match=phrase):
            weft.load(path)

    torch.jit.save(torch.jit.trace(model, x), path)
    assert_named("TorchScript")
    torch.save(model.state_dict(), path, _use_new_zipfile_serialization=False)
    assert_named("legacy")
    for value, phrase in [
        (model, "linear.Linear.*state_dict"),
        (x.to_sparse(), "sparse"),
        (x.to("meta"), "no values"),
        (x.to(torch.float8_e4m3fn), "float8_e4m3fn"),
        (x.to(torch.complex64).conj().imag, "resolve_neg"),
    ]:
        torch.save({"w": value}, path)
        assert_named(phrase)

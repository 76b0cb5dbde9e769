"""Reads what write_events.cpp logs with the classes that TensorBoard's server uses."""

import io
import math
import subprocess
import time
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import weft
from PIL import Image
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
from tensorboard.util.tensor_util import make_ndarray


@pytest.fixture(scope="module")
def run(tmp_path_factory: pytest.TempPathFactory) -> EventAccumulator:
    folder = tmp_path_factory.mktemp("logs") / "a new" / "run"
    subprocess.run([Path(weft.__file__).parents[2] / "bin/weft-write-events", folder], check=True)
    return EventAccumulator(str(folder)).Reload()


def logged(run: EventAccumulator, plugin: str, tag: str) -> dict[int, Any]:
    assert run.SummaryMetadata(tag).plugin_data.plugin_name == plugin
    return {event.step: make_ndarray(event.tensor_proto).tolist() for event in run.Tensors(tag)}


def test_scalars_carry_on_after_a_purge(run: EventAccumulator) -> None:
    assert logged(run, "scalars", "train/loss") == {0: 0, 1: 0.25, 2: 0.5, 3: -1, 2**40: -2}
    assert logged(run, "scalars", 'é "日本"\n') == {1: -math.inf}
    assert run.FirstEventTimestamp() == pytest.approx(time.time(), abs=3600)


def test_histograms(run: EventAccumulator) -> None:
    counts, edges = np.histogram([-1, 0, 0.5, 0.75, 3], bins=4)
    buckets = np.stack([edges[:-1], edges[1:], counts], axis=1).tolist()
    assert logged(run, "histograms", "spread") == {1: buckets}
    assert logged(run, "histograms", "constant") == {1: [[7, 7, 4]]}
    assert logged(run, "histograms", "diverged") == {1: []}


def test_images(run: EventAccumulator) -> None:
    pixels = (np.arange(24) * 11).reshape(4, 2, 3).transpose(1, 2, 0)
    expected = {"gray": pixels[..., 0], "rgb": pixels[..., :3], "rgba": pixels}
    for tag, want in (expected | {"clipped": np.array([[0, 0, 255]])}).items():
        width, height, file = logged(run, "images", tag)[1]
        assert (int(height), int(width)) == want.shape[:2]
        assert np.asarray(Image.open(io.BytesIO(file))).tolist() == want.tolist()

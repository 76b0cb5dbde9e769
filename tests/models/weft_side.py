"""What the checks share: running Weft's programs, fetching models and stating a result."""

import json
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import snapshot_download
from safetensors.torch import load_file, save_file
from torch import Tensor

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "build/release/bin"


@dataclass
class Finding:
    text: str
    passed: bool | None = None  # None for a figure that is only reported.


Findings = Iterator[Finding]


def within(what: str, error: float, limit: float) -> Finding:
    return Finding(f"{what}: off by {error:.1e}, limit {limit:.1e}", error <= limit)


def largest_difference(ours: Tensor, theirs: Tensor) -> float:
    return float((ours - theirs).abs().max()) if ours.shape == theirs.shape else float("inf")


def download(model: str) -> str:
    """The model's folder in the Hugging Face cache."""
    files = ["config.json", "generation_config.json", "tokenizer*.json", "model.safetensors"]
    return snapshot_download(model, allow_patterns=files)


@dataclass
class Weft:
    device: str
    threads: int

    def run(self, program: str, *arguments: str) -> tuple[str, str]:
        """Returns the standard output and the standard error."""
        flags = ["--device", self.device, "--threads", str(self.threads)]
        done = subprocess.run([PROGRAMS / program, *arguments, *flags], capture_output=True)
        if done.returncode != 0:
            raise RuntimeError(f"{program} ended with {done.returncode}: {done.stderr.decode()}")
        return done.stdout.decode(), done.stderr.decode()

    def bandwidth(self, size: int) -> float:
        """The bytes a second at which the CPU's threads can read a working set of `size` bytes."""
        found = subprocess.check_output([PROGRAMS / "weft-limits", str(self.threads), str(size)])
        return float(json.loads(found)[str(size)])

    def probe(self, task: str, model: str, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        with tempfile.TemporaryDirectory() as folder:
            save_file(inputs, f"{folder}/input.safetensors")
            self.run("weft-model-probe", task, model, folder)
            return load_file(f"{folder}/result.safetensors")

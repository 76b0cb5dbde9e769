"""Where the benchmark scripts find Weft and its peers, and how they run them."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = ROOT / "build/release"
PEERS = Path(os.environ.get("WEFT_PEERS", Path.home() / ".cache/weft/peers"))

Command = Sequence[str | Path]


def output_of(command: Command, env: dict[str, str] | None = None) -> str:
    """Runs `command`, and shows its messages only if it fails."""
    done = subprocess.run(command, env=env, text=True, capture_output=True)
    if done.returncode != 0:
        raise SystemExit(f"{command[0]} failed with status {done.returncode}:\n{done.stderr}")
    return done.stdout

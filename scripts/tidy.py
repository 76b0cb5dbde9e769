"""Runs clang-tidy on the C++ files named, by their paths from the project's root.

A header is checked through a source that includes it. A source that passed is not checked again
until it, one of its headers, its flags or the settings change. CUDA sources are checked as the
emulator compiles them.
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

BUILD = Path("build/lint")
PASSED = BUILD / "passed"
TIDY = [
    "clang-tidy-19",
    "--quiet",
    f"-p={BUILD}",
    # The compile commands are GCC's, and Clang does not know every flag in them.
    "--extra-arg=-Wno-unknown-warning-option",
    "--extra-arg=-Wno-ignored-optimization-argument",
    "--extra-arg=-Qunused-arguments",
]


@dataclass
class Source:
    path: Path
    command: str
    inputs: set[Path]  # Itself, and the project's headers that it reaches.

    def stamp(self) -> Path:
        digest = hashlib.sha256(self.command.encode())
        for path in [Path(".clang-tidy"), Path(__file__), *sorted(self.inputs)]:
            digest.update(path.read_bytes())
        return PASSED / digest.hexdigest()


def scan(entry: dict[str, str]) -> Source:
    """Asks the compiler what one entry of compile_commands.json includes."""
    words = shlex.split(entry["command"])
    words[words.index("-o") + 1] = "-"
    rule = subprocess.check_output([*words, "-MM", "-MG"], cwd=entry["directory"], text=True)
    names = shlex.split(rule.replace("\\\n", ""))[1:]
    inputs = {Path(entry["directory"], name).resolve() for name in names}
    return Source(Path(entry["file"]).resolve(), entry["command"], set(filter(Path.exists, inputs)))


def covering(files: set[Path], sources: list[Source]) -> list[Source]:
    """The sources among `files`, and for each header that those miss, a light one that has it."""
    chosen = [source for source in sources if source.path in files]
    for file in sorted(files):
        if any(file in source.inputs for source in chosen):
            continue
        if includers := [source for source in sources if file in source.inputs]:
            chosen.append(min(includers, key=lambda source: len(source.inputs)))
        else:
            print(f"clang-tidy skips {os.path.relpath(file)}: no target compiles it")
    return chosen


def passes(source: Source) -> bool:
    stamp = source.stamp()
    if stamp.exists():
        return True
    done = subprocess.run([*TIDY, source.path], capture_output=True, text=True)
    if done.returncode != 0:
        print(done.stdout or done.stderr, end="", flush=True)
        return False
    stamp.touch()
    return True


def main() -> None:
    if subprocess.run(["cmake", "--preset", "lint"], stdout=subprocess.DEVNULL).returncode != 0:
        sys.exit(1)
    PASSED.mkdir(exist_ok=True)
    files = {Path(name).resolve() for name in sys.argv[1:]}
    commands = BUILD / "compile_commands.json"
    # No option makes Clang pass over this one.
    commands.write_text(commands.read_text().replace(" -fsched-pressure", ""))
    entries = json.loads(commands.read_text())
    if all(file.suffix != ".h" for file in files):
        entries = [entry for entry in entries if Path(entry["file"]).resolve() in files]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        sources = covering(files, list(pool.map(scan, entries)))
        results = list(pool.map(passes, sources))
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()

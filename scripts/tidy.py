"""Runs clang-tidy on the C++ files named, by their paths from the project's root.

A header is checked through a source that includes it. A source that passed is not checked again
until it, one of its headers, its flags or the settings change. CUDA sources are checked as the
emulator compiles them.

Most of the time goes on the standard headers, so sources are tried in batches that read those once.
A batch that fails, if only because two sources use one name, is split, down to single sources.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

BUILD = Path("build/lint")
PASSED = BUILD / "passed"
TIDY = [
    "clang-tidy-19",
    "--quiet",
    # The compile commands are GCC's, and Clang does not know every flag in them.
    "--extra-arg=-Wno-unknown-warning-option",
    "--extra-arg=-Wno-ignored-optimization-argument",
    "--extra-arg=-Qunused-arguments",
]
BATCH_SIZE = 8
# Entry points, and Highway's sources, which include themselves.
STANDS_ALONE = re.compile(r"^int main\(|LLVMFuzzerTestOneInput|HWY_TARGET_INCLUDE", re.MULTILINE)


@dataclass
class Source:
    path: Path
    flags: tuple[str, ...]
    inputs: set[Path]  # Itself, and the project's headers that it reaches.

    def stamp(self) -> Path:
        digest = hashlib.sha256(shlex.join(self.flags).encode())
        for path in [Path(".clang-tidy"), Path(__file__), *sorted(self.inputs)]:
            digest.update(path.read_bytes())
        return PASSED / digest.hexdigest()


def scan(entry: dict[str, str]) -> Source:
    """Asks the compiler what one entry of compile_commands.json includes."""
    compiler, *flags = shlex.split(entry["command"])
    for option in "-o", "-c":
        del flags[flags.index(option) : flags.index(option) + 2]
    # No option makes Clang pass over this one.
    flags = [flag for flag in flags if flag != "-fsched-pressure"]
    rule = subprocess.check_output([compiler, *flags, entry["file"], "-M", "-MG"], text=True)
    names = shlex.split(rule.replace("\\\n", ""))[1:]
    # With -MM, what Highway's headers include of the project would be left out too.
    inputs = {path for name in names if (path := Path(name).resolve()).is_relative_to(Path.cwd())}
    return Source(Path(entry["file"]).resolve(), tuple(flags), set(filter(Path.exists, inputs)))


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


def in_batches(sources: list[Source]) -> list[list[Source]]:
    alike = defaultdict(list)
    for source in sources:
        alone = STANDS_ALONE.search(source.path.read_text())
        alike[source.flags, source.path if alone else None].append(source)
    # Neighbours are the likeliest to share a name, so each batch takes from far apart.
    batches = []
    for group in alike.values():
        count = -(-len(group) // BATCH_SIZE)
        batches += [group[first::count] for first in range(count)]
    return batches


def passes(batch: list[Source]) -> bool:
    with tempfile.NamedTemporaryFile("w", dir=BUILD, suffix=".cpp") as together:
        together.writelines(f'#include "{source.path}"  // NOLINT\n' for source in batch)
        together.flush()
        file = batch[0].path if len(batch) == 1 else together.name
        done = subprocess.run([*TIDY, file, "--", *batch[0].flags], capture_output=True, text=True)
    if done.returncode == 0:
        for source in batch:
            source.stamp().touch()
        return True
    if len(batch) == 1:
        print(done.stdout or done.stderr, end="", flush=True)
        return False
    return all([passes(batch[::2]), passes(batch[1::2])])


def main() -> None:
    if subprocess.run(["cmake", "--preset", "lint"], stdout=subprocess.DEVNULL).returncode != 0:
        sys.exit(1)
    PASSED.mkdir(exist_ok=True)
    files = {Path(name).resolve() for name in sys.argv[1:]}
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    if all(file.suffix != ".h" for file in files):
        entries = [entry for entry in entries if Path(entry["file"]).resolve() in files]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        sources = covering(files, list(pool.map(scan, entries)))
        unchecked = [source for source in sources if not source.stamp().exists()]
        results = list(pool.map(passes, in_batches(unchecked)))
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()

"""Checks that no include runs upward through the floors of docs/architecture.md.

Takes C++ files by their paths from the project's root, which is the current directory.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# From the ground up. The folders of src/ and of include/weft/ have the same names.
FLOORS = [
    {"core"},
    {"dispatch"},
    {"backends"},
    {"ops"},
    {"autograd"},
    {"nn", "optim", "data", "io", "monitor"},
    {"weft.h"},
    {"vision", "dist"},
    {"vision.h", "dist.h"},
]
LEVELS = {name: level for level, names in enumerate(FLOORS) for name in names}
PUBLIC, PRIVATE = Path("include/weft"), Path("src")
INCLUDE = re.compile(r'\s*#\s*include\s*["<](.+?)[">]')


def floor_of(file: Path) -> str | None:
    """The floor's folder for a file of the library, and None for any other."""
    for top in PUBLIC, PRIVATE:
        if file.is_relative_to(top):
            return file.relative_to(top).parts[0]
    return None


def find_header(name: str, includer: Path) -> Path | None:
    for folder in includer.parent, PUBLIC.parent, PRIVATE:
        header = (folder / name).resolve()
        if header.is_file() and header.is_relative_to(Path.cwd()):
            return header.relative_to(Path.cwd())
    return None


def violations(file: Path) -> Iterator[str]:
    floor = floor_of(file)
    if floor and floor not in LEVELS:
        yield f"{file}: {floor} is on no floor; add it to FLOORS in scripts/check_floors.py"
        return
    for number, line in enumerate(file.read_text().splitlines(), 1):
        include = INCLUDE.match(line)
        header = find_header(include[1], file) if include else None
        if header is None:
            continue
        if header.is_relative_to(PRIVATE) and file.parts[0] not in ("src", "tests"):
            yield f"{file}:{number}: {header} is private to src/ and tests/"
        elif floor and LEVELS.get(floor_of(header) or "", len(FLOORS)) > LEVELS[floor]:
            yield f"{file}:{number}: {header} is above the {floor} floor"


def main() -> None:
    found = [message for name in sys.argv[1:] for message in violations(Path(name))]
    sys.exit("\n".join(found) or None)


if __name__ == "__main__":
    main()

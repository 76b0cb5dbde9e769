"""Checks the Markdown of the project in the current directory. CONTRIBUTING.md has the rules."""

import argparse
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from markdown_pages import Page, read_pages
from page_fragments import fragment_faults
from page_programs import Toolchain, cpp_program_faults, in_empty_folders, python_faults
from page_text import text_faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=["text", "fragments", "programs", "python"])
    parser.add_argument("--compiler", default="c++")
    parser.add_argument("--libraries", nargs="*", default=[], type=Path, help="for the programs")
    arguments = parser.parse_args()

    pages = read_pages()
    if not pages:
        parser.error("there is no Markdown here; run it from the project's root")
    toolchain = Toolchain(arguments.compiler, [path.resolve() for path in arguments.libraries])
    checks: dict[str, Callable[[list[Page]], Iterator[str]]] = {
        "text": text_faults,
        "fragments": partial(fragment_faults, toolchain),
        "programs": partial(in_empty_folders, partial(cpp_program_faults, toolchain)),
        "python": partial(in_empty_folders, python_faults),
    }
    sys.exit("\n".join(checks[arguments.check](pages)) or None)


if __name__ == "__main__":
    main()

"""Runs a page's whole programs in order, in one empty folder, and checks what they print."""

import math
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory

from markdown_pages import Block, Page, Snippet
from page_text import is_quotation

HEADER_NAME = re.compile(r"// (\w+\.h)\n")
DECIMAL = re.compile(r" *(-?\d+\.\d+)")
WARNINGS = ["-Wall", "-Wextra", "-Werror"]


@dataclass(frozen=True)
class Toolchain:
    compiler: str
    libraries: list[Path]

    def compile(self, source: str, *flags: str | Path) -> subprocess.CompletedProcess[str]:
        command = [self.compiler, "-std=c++20", "-Iinclude", *WARNINGS, "-xc++", "-", "-xnone"]
        return subprocess.run([*command, *flags], input=source, capture_output=True, text=True)

    def build(self, source: str, program: Path) -> subprocess.CompletedProcess[str]:
        search = [f"-Wl,-rpath,{library.parent}" for library in self.libraries]
        return self.compile(source, f"-I{program.parent}", "-o", program, *self.libraries, *search)


def located(code: Snippet) -> str:
    """The code, such that the compiler's messages name its page and line."""
    return f'#line {code.line} "{code.page}"\n{code.text}\n'


def is_cpp_file(block: Block) -> bool:
    """A whole program, or a header that one includes, whose first line names it: `// model.h`."""
    return bool(HEADER_NAME.match(block.text)) or "int main(" in block.text


def same_but_for_rounding(printed: str, shown: str) -> bool:
    """Instruction sets round differently, and training magnifies that."""
    ours, theirs = DECIMAL.split(printed), DECIMAL.split(shown)
    return ours[::2] == theirs[::2] and all(
        math.isclose(float(a), float(b), rel_tol=0.02, abs_tol=1.5 * 0.1 ** len(b.split(".")[1]))
        for a, b in zip(ours[1::2], theirs[1::2], strict=True)
    )


def run(block: Block, after: Block | None, command: list[str], folder: Path) -> Iterator[str]:
    """A `text` block that comes next is what the program prints."""
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
    if done.returncode != 0:
        yield block.fault(f"ended with status {done.returncode}:\n{done.stderr}")
    elif after and after.language == "text" and not same_but_for_rounding(done.stdout, after.text):
        yield after.fault(f"the program prints:\n{done.stdout}")


def blocks_in(page: Page, language: str) -> Iterator[tuple[Block, Block | None]]:
    """Each block of the page's own code, with the block that follows it."""
    blocks = list(page.blocks())
    for block, after in zip_longest(blocks, blocks[1:]):
        if block.language == language and not is_quotation(block):
            yield block, after


def cpp_program_faults(toolchain: Toolchain, page: Page, folder: Path) -> Iterator[str]:
    files = [(block, after) for block, after in blocks_in(page, "cpp") if is_cpp_file(block)]
    for block, after in files:
        if header := HEADER_NAME.match(block.text):
            (folder / header[1]).write_text(located(block))
            if not any(f'#include "{header[1]}"' in other.text for other, _ in files):
                yield block.fault(f"no program of the page includes {header[1]}")
        elif (built := toolchain.build(located(block), folder / "program")).returncode != 0:
            yield built.stderr
        else:
            yield from run(block, after, ["./program"], folder)


def python_faults(page: Page, folder: Path) -> Iterator[str]:
    """A block that starts with an import is a whole program. Any other is only parsed."""
    for block, after in blocks_in(page, "python"):
        if block.text.startswith(("import ", "from ")):
            yield from run(block, after, [sys.executable, "-c", block.text], folder)
            continue
        try:
            compile(block.text, block.page, "exec")
        except SyntaxError as error:
            yield block.fault(error.msg)


def in_empty_folders(
    check: Callable[[Page, Path], Iterator[str]], pages: list[Page]
) -> Iterator[str]:
    for page in pages:
        with TemporaryDirectory() as folder:
            yield from check(page, Path(folder))

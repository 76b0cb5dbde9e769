"""Compiles the C++ that is not a whole program, for all pages in one translation unit.

A page is a namespace, in which assumed.h declares the names that it takes for granted. Its types
and functions go there too, and its statements into one function. Each block opens a scope inside
the last one's, so that it sees what the reader has seen.
"""

import re
from collections.abc import Iterator
from itertools import accumulate

from markdown_pages import Page, Snippet
from page_programs import Toolchain, blocks_in, is_cpp_file, located

INCLUDE = re.compile(r"(#include|using namespace) ")
TYPE = r"(struct|class|enum|template)\b"
FUNCTION = r"(?!else\b)\w[\w:<>,&* ]* [\w:]+\([^()]*\)[\w ]*\{"
DEFINITION = re.compile(f"{TYPE}|{FUNCTION}")
# A fragment shows how to get a value, and need not use it.
FLAGS = ["-fsyntax-only", "-Itests", "-Wno-unused", "-Wno-unused-result"]


def length_of_definition(lines: list[str]) -> int:
    depths = accumulate(line.count("{") - line.count("}") for line in lines)
    for count, (line, depth) in enumerate(zip(lines, depths, strict=True), 1):
        if depth == 0 and "}" in line:
            return count
    return len(lines)


def pieces(block: Snippet) -> Iterator[Snippet]:
    """Each definition whole, and the rest line by line."""
    lines, first = block.text.splitlines(), 0
    while rest := lines[first:]:
        count = length_of_definition(rest) if DEFINITION.match("\n".join(rest)) else 1
        yield Snippet(block.page, block.line + first, "\n".join(rest[:count]))
        first += count


def fragments_of(page: Page) -> list[Snippet]:
    return [block for block, _ in blocks_in(page, "cpp") if not is_cpp_file(block)]


def source_of(page: Page, blocks: list[Snippet], column: str) -> str:
    includes, definitions, statements = "", "", ""
    for block in blocks:
        statements += "{\n"
        for piece in pieces(block):
            if INCLUDE.match(piece.text):
                includes += located(piece)
            elif DEFINITION.match(piece.text):
                definitions += located(piece)
            else:
                statements += located(piece)
    statements += "}" * len(blocks) + "\n"
    for cell in page.code_in_columns(column):
        statements += located(Snippet(cell.page, cell.line, f"{{ {cell.text}; }}"))
    name = re.sub(r"\W", "_", str(page.path).removeprefix("docs/"))
    return f"{includes}namespace {name} {{\n{definitions}void fragments() {{\n{statements}}}\n}}\n"


def fragment_faults(toolchain: Toolchain, pages: list[Page]) -> Iterator[str]:
    prelude = '#include "docs/assumed.h"\n'
    source = prelude + "".join(source_of(page, fragments_of(page), "C++") for page in pages)
    if (done := toolchain.compile(source, *FLAGS)).returncode != 0:
        yield done.stderr
        return

    column = "Does not compile"
    source = prelude + "".join(source_of(page, [], column) for page in pages)
    errors = toolchain.compile(source, *FLAGS, "-w").stderr
    for cell in (cell for page in pages for cell in page.code_in_columns(column)):
        reason = re.search(rf"^{re.escape(str(cell.page))}:{cell.line}:.*error.*", errors, re.M)
        if not reason:
            yield cell.fault(f"`{cell.text}` compiles")
        elif "declared" in reason[0]:
            yield cell.fault(f"`{cell.text}` fails only for want of a name: {reason[0]}")

"""Reads the project's Markdown as GitHub does, through cmark-gfm."""

import re
import subprocess
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element


@dataclass(frozen=True)
class Snippet:
    """A piece of a page, and the line on which it starts."""

    page: Path
    line: int
    text: str

    def fault(self, message: str) -> str:
        return f"{self.page}:{self.line}: {message}"


@dataclass(frozen=True)
class Block(Snippet):
    language: str


def line_of(element: Element) -> int:
    return int(element.attrib["sourcepos"].partition(":")[0])


def text_of(element: Element) -> str:
    return "".join(leaf.text or "" for leaf in element.iter() if len(leaf) == 0)


class Page:
    def __init__(self, path: Path):
        self.path = path
        command = ["cmark-gfm", "--to", "xml", "--sourcepos", "--extension", "table", str(path)]
        self.tree = ElementTree.fromstring(subprocess.check_output(command))

    def blocks(self) -> Iterator[Block]:
        for block in self.tree.iterfind(".//{*}code_block"):
            language = block.get("info", "")
            first_line = line_of(block) + (1 if language else 0)
            yield Block(self.path, first_line, block.text or "", language)

    def code_in_columns(self, heading: str) -> Iterator[Snippet]:
        """Each code span of each table's column that has this heading."""
        for header, *rows in self.tree.iterfind(".//{*}table"):
            for row in rows:
                for title, cell in zip(header, row, strict=True):
                    if text_of(title) == heading:
                        for code in cell.iterfind(".//{*}code"):
                            yield Snippet(self.path, line_of(row), text_of(code))

    def links(self) -> Iterator[Snippet]:
        for link in self.tree.iterfind(".//*[@destination]"):
            yield Snippet(self.path, line_of(link), link.attrib["destination"])

    def anchors(self) -> Iterator[str]:
        seen: Counter[str] = Counter()
        for heading in self.tree.iterfind(".//{*}heading"):
            anchor = re.sub(r"[^\w\- ]", "", text_of(heading).lower()).replace(" ", "-")
            yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
            seen[anchor] += 1


def read_pages() -> list[Page]:
    """Those of the project in the current directory."""
    return [Page(path) for path in sorted([*Path().glob("*.md"), *Path("docs").rglob("*.md")])]

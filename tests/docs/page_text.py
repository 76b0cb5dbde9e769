"""The checks that run no code: links, the languages of blocks, and quotations of the source."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markdown_pages import Block, Page

# A short list, so that C++ cannot escape the compiler under another name, or under none.
LANGUAGES = ["cmake", "cpp", "json", "python", "sh", "text", "toml"]
QUOTED_FILE = re.compile(r"^(?://|#) ([\w.-]+(?:/[\w.-]+)+)\n", re.MULTILINE)


def is_quotation(block: Block) -> bool:
    """Whether it starts with a comment that is the path of a file, as `// src/ops/pad.cpp` is."""
    return bool(QUOTED_FILE.match(block.text))


def without_layout(code: str) -> str:
    return re.sub(r"\\\n|\s", "", code)


def misquotations(block: Block) -> Iterator[str]:
    """Each paragraph must be in the file that was last named."""
    _, *parts = QUOTED_FILE.split(block.text)
    for file, quoted in zip(map(Path, parts[::2]), parts[1::2], strict=True):
        if not file.is_file():
            yield block.fault(f"quotes {file}, which does not exist")
            continue
        for paragraph in quoted.split("\n\n"):
            if without_layout(paragraph) not in without_layout(file.read_text()):
                yield block.fault(f"{file} does not have:\n{paragraph}")


def broken_links(pages: list[Page]) -> Iterator[str]:
    anchors = {page.path.resolve(): set(page.anchors()) for page in pages}
    for link in (link for page in pages for link in page.links()):
        url = urlsplit(link.text)
        if url.scheme:
            continue
        target = link.page.parent / unquote(url.path) if url.path else link.page
        if not target.exists():
            yield link.fault(f"links to {url.path}, which does not exist")
        elif url.fragment and url.fragment not in anchors.get(target.resolve(), ()):
            yield link.fault(f"links to {link.text}, but there is no such heading")


def text_faults(pages: list[Page]) -> Iterator[str]:
    yield from broken_links(pages)
    for block in (block for page in pages for block in page.blocks()):
        if block.language not in LANGUAGES:
            yield block.fault(f"put this code in a fence that names one of: {', '.join(LANGUAGES)}")
        elif is_quotation(block):
            yield from misquotations(block)

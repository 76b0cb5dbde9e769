"""Each kind of mistake in a page is found, at its line."""

import subprocess
import sys
import unittest
from pathlib import Path
from tempfile import TemporaryDirectory

CHECKER = Path(__file__).resolve().with_name("check_docs.py")
FILES = {
    "tests/docs/assumed.h": "namespace page_md { extern int given; }\n",
    "src/one.cpp": "int one() {\n  return 1;\n}\n",
    "README.md": "# The `first` one\n",
}
PRINT = '#include <stdio.h>\nint main() { puts("loss 0.500"); }'


def fenced(language: str, code: str) -> str:
    return f"```{language}\n{code}\n```\n"


def table(heading: str, code: str) -> str:
    return f"| Other | {heading} |\n|---|---|\n| `prose` | `{code}` |\n"


def check(kind: str, page: str) -> subprocess.CompletedProcess[str]:
    with TemporaryDirectory() as root:
        for name, text in {**FILES, "docs/page.md": page}.items():
            Path(root, name).parent.mkdir(parents=True, exist_ok=True)
            Path(root, name).write_text(text)
        command = [sys.executable, str(CHECKER), kind]
        return subprocess.run(command, cwd=root, capture_output=True, text=True)


class Checker(unittest.TestCase):
    def expect(self, kind: str, page: str, right: str, wrong: str, line: int) -> None:
        """The page passes, and fails at `line` once it says `wrong` in place of `right`."""
        good, bad = check(kind, page), check(kind, page.replace(right, wrong))
        self.assertEqual(good.returncode, 0, good.stderr)
        self.assertEqual(bad.returncode, 1)
        self.assertIn(f"docs/page.md:{line}:", bad.stderr)

    def test_links(self) -> None:
        page = "# Top\n\n[a](../README.md#the-first-one), [b](#top)\n"
        self.expect("text", page, "README", "ABSENT", 3)
        self.expect("text", page, "first", "second", 3)

    def test_blocks_name_their_language(self) -> None:
        self.expect("text", fenced("cpp", "int x;"), "cpp", "c++", 2)
        self.expect("text", "Text\n\nint x;\n", "int", "    int", 3)

    def test_quotations(self) -> None:
        page = fenced("cpp", "// src/one.cpp\nint one() { return 1; }")
        self.expect("text", page, "return 1", "return 2", 2)
        self.expect("text", page, "src/one", "src/two", 2)

    def test_fragments(self) -> None:
        first = fenced("cpp", "int twice(int x) {\n  return 2 * x;\n}\nint a = twice(given);")
        page = first + fenced("cpp", "int b = a;")
        self.expect("fragments", page, "2 * x", "2 * y", 3)
        self.expect("fragments", page, "= a;", "= c;", 8)

    def test_cells(self) -> None:
        self.expect("fragments", table("C++", "given + 1"), "given", "taken", 3)
        refused = table("Does not compile", "1 = given")
        self.expect("fragments", refused, "1 = given", "given = 1", 3)
        self.expect("fragments", refused, "1 = given", "taken = 1", 3)

    def test_programs(self) -> None:
        self.expect("programs", fenced("cpp", "int main() { return 0; }"), "0", "1", 2)
        page = fenced("cpp", PRINT) + fenced("text", "loss 0.501")
        self.expect("programs", page, "0.501", "0.600", 6)

    def test_headers_are_included(self) -> None:
        page = fenced("cpp", "// a.h\nint a;") + fenced("cpp", '#include "a.h"\nint main() {}')
        self.expect("programs", page, '#include "a.h"', "", 2)

    def test_python(self) -> None:
        self.expect("python", fenced("python", "import math\nmath.sqrt(1)"), "(1)", "(-1)", 2)
        self.expect("python", fenced("python", "model.eval()"), ")", "", 2)


if __name__ == "__main__":
    unittest.main()

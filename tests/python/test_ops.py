"""Every op against PyTorch, and the checks that keep the table complete."""

import re
from pathlib import Path
from typing import Any

import pytest
import rows_creation
import rows_elementwise
import rows_networks
import rows_products
import rows_reductions
import rows_shapes
import torch
import weft
from agreement import disagreement, unlisted_disagreement
from differences import DIFFERENCES
from hypothesis import given
from hypothesis import strategies as st
from inputs import Draw, Input
from table import Call, Row

ROOT = Path(__file__).parents[2]
FAMILIES = [
    rows_creation,
    rows_elementwise,
    rows_networks,
    rows_products,
    rows_reductions,
    rows_shapes,
]
ROWS = [row for family in FAMILIES for row in family.ROWS]

# These take C++ callables, which a Python function would turn into a call per element.
ONLY_IN_CPP = {"elementwise", "generate", "rand_from"}


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)
def test_op(row: Row) -> None:
    @st.composite
    def calls(draw: Any) -> Call:
        return row.draw(Draw(lambda least, most: draw(st.integers(least, most))))

    @given(calls())
    def agrees(call: Call) -> None:
        how = unlisted_disagreement(row, call)
        assert how is None, f"{row.name}: {how}"

    agrees()


def declared_ops() -> set[str]:
    """The functions of include/weft/ops/, outside `namespace detail`, by their Python names."""
    names = set()
    for header in (ROOT / "include/weft/ops").rglob("*.h"):
        text = header.read_text()
        text = re.sub(r"namespace detail \{.*?\}  // namespace detail", "", text, flags=re.S)
        names |= set(
            re.findall(r"^(?:\[\[nodiscard]]|WEFT_API|inline)[^(=;]*\s(\w+)\(", text, re.M)
        )
    return {"std" if name == "stddev" else name for name in names} - ONLY_IN_CPP


def test_every_op_is_bound_and_has_a_row() -> None:
    ops = declared_ops()
    assert {"conv2d", "tensor", "std", "topk", "allclose", "split"} <= ops
    assert {op for op in ops if not hasattr(weft, op)} == set(), "bind these in python/src"
    assert ops - {row.name for row in ROWS} == set(), "give these a row in tests/python"


def test_every_difference_is_documented() -> None:
    pages = [*(ROOT / "docs/ops").glob("*.md"), ROOT / "docs/python.md"]
    text = " ".join(" ".join(page.read_text().split()) for page in pages)
    assert [each.documented_as for each in DIFFERENCES if each.documented_as not in text] == []


@pytest.mark.parametrize(
    ("wrong", "complaint"),
    [
        (lambda x: weft.sin(x) * 1.00001, "result 0 has value"),
        (lambda x: weft.sin(x).to(weft.float64), "result 0 has dtype"),
        (lambda x: weft.sin(x)[None], "result 0 has shape"),
        (lambda x: weft.sin(x).detach(), "requires_grad"),
        (lambda x: weft.sin(x) + (x - x.detach()) * 0.001, "gradient 0 has value"),
        (lambda x: x.view(4), "only Weft refuses"),
    ],
)
def test_a_wrong_op_is_caught(wrong: Any, complaint: str) -> None:
    call = Call(Input((5,), torch.float32, requires_grad=True))
    row = Row("sin", lambda _: call, "relative", in_weft=wrong)
    assert complaint in str(disagreement(row, call))

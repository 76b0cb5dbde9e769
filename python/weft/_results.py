"""What ops with several results return."""

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from weft._core import Tensor


class ValuesAndIndices(NamedTuple):
    """Chosen elements, and where along the dimension they were."""

    values: "Tensor"
    indices: "Tensor"

"""Scopes that turn the recording of ops off and on. Each is a decorator too."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from weft._core import _GradScope


@contextmanager
def no_grad() -> Iterator[None]:
    """Stops this thread from recording ops."""
    with closing(_GradScope(False)):
        yield


@contextmanager
def enable_grad() -> Iterator[None]:
    """Records again inside `no_grad`."""
    with closing(_GradScope(True)):
        yield

"""Random ops draw from PyTorch's distributions, though not its numbers."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
import torch
import weft

COUNT = 20_000
WEIGHTS = [1.0, 0.0, 5.0, 2.0]
DRAWS: dict[str, Callable[[Any], Any]] = {
    "rand": lambda lib: lib.rand(COUNT),
    "randn": lambda lib: lib.randn(COUNT, dtype=lib.float64),
    "rand_like": lambda lib: lib.rand_like(lib.empty(COUNT)),
    "randn_like": lambda lib: lib.randn_like(lib.empty(COUNT)),
    "randint": lambda lib: lib.randint(-3, 4, (COUNT,)),
    "randperm": lambda lib: lib.randperm(2 * COUNT)[:COUNT],
    "bernoulli": lambda lib: lib.bernoulli(lib.full((COUNT,), 0.2)),
    "multinomial": lambda lib: lib.multinomial(lib.tensor(WEIGHTS), COUNT, replacement=True),
    "second_of_two": lambda lib: lib.multinomial(lib.tensor([WEIGHTS] * COUNT), 2)[:, 1],
    "uniform_": lambda lib: lib.empty(COUNT).uniform_(-2, 5),
    "normal_": lambda lib: lib.empty(COUNT).normal_(mean=3, std=0.5),
    "exponential_": lambda lib: lib.empty(COUNT).exponential_(lambd=4),
}


def assert_same_distribution(ours: Any, theirs: torch.Tensor) -> None:
    """Kolmogorov and Smirnov's test, which chance fails once in 100,000 seeds."""
    a, b = np.sort(np.from_dlpack(ours)), np.sort(theirs.numpy())
    both = np.concatenate([a, b])
    gap = np.abs(np.searchsorted(a, both, "right") - np.searchsorted(b, both, "right")).max()
    assert gap / COUNT < 0.025


@pytest.fixture(autouse=True)
def seeded() -> None:
    weft.manual_seed(0)
    torch.manual_seed(0)


@pytest.mark.parametrize("name", DRAWS)
def test_distribution(name: str) -> None:
    assert_same_distribution(DRAWS[name](weft), DRAWS[name](torch))


def test_the_extra_keywords() -> None:
    assert_same_distribution(weft.rand(COUNT, low=2, high=6), torch.rand(COUNT) * 4 + 2)
    assert_same_distribution(weft.randn(COUNT, mean=2, std=3), torch.randn(COUNT) * 3 + 2)


def test_a_generator_repeats_and_resumes() -> None:
    def draw(generator: weft.Generator | None) -> Any:
        return weft.rand(4, generator=generator).tolist()

    generator = weft.Generator().manual_seed(7)
    first, state, second = draw(generator), generator.get_state(), draw(generator)
    assert first != second
    assert first == draw(weft.Generator(7))
    generator.set_state(state)
    assert draw(generator) == second
    assert draw(generator.fold_in(1)) == draw(generator.fold_in(1)) != draw(generator.fold_in(2))
    weft.manual_seed(7)
    assert (draw(None), draw(weft.default_generator)) == (first, second)

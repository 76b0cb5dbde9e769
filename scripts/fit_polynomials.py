"""Print src/backends/cpu/simd/fitted.h: the constants that no short power series gives.

Needs mpmath. Each polynomial is a weighted least-squares fit at Chebyshev nodes, which is close to
minimax, with the fewest terms that keep its error a small part of one rounding.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

import mpmath as mp

mp.mp.prec = 300
NODES = 96
# Of the spacing of numbers just above 1.
ALLOWED_ERROR = 0.12

Function = Callable[[mp.mpf], mp.mpf]


@dataclass
class Format:
    name: str
    bits: int
    # Quarter turns up to 2^this are reduced in the lanes.
    turn_bits: int
    # Past this, erf rounds to 1.
    erf_limit: int

    def literal(self, value: mp.mpf) -> str:
        with mp.workprec(self.bits):
            fraction, exponent = float(+value).hex().split("p")
        return f"{fraction.rstrip('0').rstrip('.')}p{exponent}{'F' if self.name == 'float' else ''}"


def fit(
    function: Function, weight: Function, end: float, form: Format, start: float = 0
) -> list[mp.mpf]:
    """Coefficients on [start, end]. `weight` turns an error in them into one in the result."""
    shares = [(1 + mp.cospi(mp.mpf(2 * i + 1) / (2 * NODES))) / 2 for i in range(NODES)]
    nodes = [start + (end - start) * share for share in shares]
    weights = [weight(z) for z in nodes]
    wanted = mp.matrix([w * function(z) for z, w in zip(nodes, weights, strict=True)])
    for terms in count(3):
        powers = mp.matrix(
            [[w * z**k for k in range(terms)] for z, w in zip(nodes, weights, strict=True)]
        )
        coefficients = mp.lu_solve(powers.T * powers, powers.T * wanted)
        if mp.norm(powers * coefficients - wanted, mp.inf) < ALLOWED_ERROR * 2 ** (1 - form.bits):
            break
    return list(coefficients)


def past_first_term(odd: Function) -> Function:
    """P such that odd(x) = x + x^3 P(x^2)."""
    return lambda z: (odd(mp.sqrt(z)) / mp.sqrt(z) - 1) / z


def half_pi_parts(form: Format) -> list[mp.mpf]:
    parts: list[mp.mpf] = []
    for _ in range(3):
        rest = mp.pi / 2 - sum(parts)
        with mp.workprec(form.bits - form.turn_bits):
            parts.append(+rest)
    return [*parts, mp.pi / 2 - sum(parts)]


def constants(form: Format) -> dict[str, list[mp.mpf]]:
    return {
        "half_pi": half_pi_parts(form),
        "sin": fit(past_first_term(mp.sin), lambda z: z, 0.63, form),
        "cos": fit(lambda z: (mp.cos(mp.sqrt(z)) - 1) / z, lambda z: z, 0.63, form),
        "atan": fit(past_first_term(mp.atan), lambda z: z, 1, form),
        "asin": fit(past_first_term(mp.asin), lambda z: z, 0.25, form),
        "erf": fit(lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1, lambda _: 1, 1, form),
        "log_erfc": fit(
            lambda z: mp.log(mp.erfc(1 + z)),
            lambda z: mp.erfc(1 + z) + 2.0 ** (4 - form.bits),
            form.erf_limit - 1,
            form,
        ),
        "log_tail": fit(
            lambda z: mp.log(mp.ncdf(-z), 2),
            lambda z: (mp.ncdf(-z) + 2.0 ** (2 - form.bits)) / 4,
            form.erf_limit * 1.5,
            form,
        ),
        "exp2": fit(lambda z: (2**z - 1) / z, lambda z: abs(z) / 2**z / 8, 0.5, form, start=-0.5),
    }


OPENING = """#pragma once

// Made by scripts/fit_polynomials.py, and then formatted.

#include <array>

namespace weft::cpu {

/// half_pi   Sums to pi / 2. The first three have exact multiples up to `most_quarter_turns`.
/// sin       sin(x) = x + x^3 P(x^2), for x up to a little past pi / 4.
/// cos       cos(x) = 1 + x^2 P(x^2), for the same.
/// atan      atan(x) = x + x^3 P(x^2), for x up to 1.
/// asin      asin(x) = x + x^3 P(x^2), for x up to 1/2.
/// erf       erf(x) = x + x P(x^2), for x up to 1.
/// log_erfc  erf(x) = 1 - exp(P(x - 1)), for x from 1 to `erf_limit`, where it rounds to 1.
/// log_tail  The normal distribution has 2^P(x) above x, for x up to 1.5 `erf_limit`.
/// exp2      2^x = 1 + x P(x), for x from -1/2 to 1/2, to about one rounding.
template <class T>
struct Fitted;
"""


def main() -> None:
    print(OPENING)
    for form in (Format("float", 24, 12, 4), Format("double", 53, 20, 6)):
        print(f"template <>\nstruct Fitted<{form.name}> {{")
        print(f"  static constexpr int most_quarter_turns = 1 << {form.turn_bits};")
        print(f"  static constexpr int erf_limit = {form.erf_limit};")
        for name, values in constants(form).items():
            listed = ", ".join(map(form.literal, values))
            print(f"  static constexpr std::array {name} = {{{listed}}};")
        print("};\n")
    print("}  // namespace weft::cpu")


if __name__ == "__main__":
    main()

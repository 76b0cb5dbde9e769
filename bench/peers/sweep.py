"""Times Weft beside PyTorch on seeded shapes outside the benchmark.

The sides take turns at each case, so that they meet the same noise, and each keeps its best round.
They get the same inputs, and their results must agree.
"""

import argparse
import itertools
import json
import math
import os
import statistics
import sys
from collections import defaultdict
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from common import BUILD, HERE, PEERS, Command
from sides import TUNED, Side
from sweep_cases import cases


def peers(device: str, python: Path) -> dict[str, tuple[Command, Mapping[str, str]]]:
    script = HERE / "sweep_torch.py"
    if device != "cpu":
        return {"torch-float32": ([python, script], os.environ)}
    return {
        f"torch-{build}": ([PEERS / build / "bin/python", script], TUNED)
        for build in ("mkl", "openblas")
    }


def print_table(best: dict[str, dict[str, float]]) -> None:
    ratios = {}
    print(f"{'best ms':>9}{'weft ms':>9}{'x best':>8}  case")
    for name, times in best.items():
        theirs = min(seconds for who, seconds in times.items() if who != "weft")
        ratios[name] = theirs / times["weft"]
        print(f"{theirs * 1e3:9.3g}{times['weft'] * 1e3:9.3g}{ratios[name]:8.2f}  {name}")
    worst = min(ratios, key=ratios.__getitem__)
    print(f"{len(ratios)} cases, geometric mean {statistics.geometric_mean(ratios.values()):.2f}")
    print(f"{sum(ratio < 1 for ratio in ratios.values())} are slower than the best peer")
    print(f"the worst is {ratios[worst]:.2f}: {worst}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench --sweep", description=__doc__)
    parser.add_argument("prefixes", nargs="*", default=[""], help="of the cases' names")
    parser.add_argument("--weft", type=Path, default=BUILD / "bin/weft-sweep", help="its path")
    parser.add_argument("--device", default="cpu", help="cpu, cuda or cuda:N")
    parser.add_argument(
        "--python", type=Path, default=sys.executable, help="on a GPU, the Python that has PyTorch"
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--seconds", type=float, default=0.05, help="per case, side and round")
    parser.add_argument("--json", type=Path, help="also write each side's best seconds here")
    args = parser.parse_args()
    chosen = [
        case | {"device": args.device}
        for case in cases(args.seed)
        if case["name"].startswith(tuple(args.prefixes))
    ]
    if args.rounds < 1 or not chosen:
        parser.error("there is nothing to run")

    threads = dict.fromkeys(["WEFT_NUM_THREADS", "OMP_NUM_THREADS"], str(args.threads))
    contenders = {"weft": ([args.weft.resolve()], os.environ), **peers(args.device, args.python)}
    best: dict[str, dict[str, float]] = defaultdict(dict)
    norms: dict[str, float] = {}
    with ExitStack() as stack:
        sides = {
            who: stack.enter_context(Side(command, {**env, **threads}))
            for who, (command, env) in contenders.items()
        }
        # So that none is still starting up while another is timed.
        for side in sides.values():
            side.ask(json.dumps(chosen[0] | {"seconds": 0}))
        for number in range(1, args.rounds + 1):
            print(f"round {number} of {args.rounds}", file=sys.stderr)
            for case, (who, side) in itertools.product(chosen, sides.items()):
                name, row = case["name"], side.ask(json.dumps(case | {"seconds": args.seconds}))
                best[name][who] = min(row["seconds"], best[name].get(who, math.inf))
                if not math.isclose(norms.setdefault(name, row["norm"]), row["norm"], rel_tol=1e-3):
                    raise SystemExit(
                        f"{name}: the norm is {norms[name]}, but {who} has {row['norm']}"
                    )

    print_table(best)
    if args.json:
        args.json.write_text(json.dumps(best, indent=1))


if __name__ == "__main__":
    main()

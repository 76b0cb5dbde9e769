"""Times Weft beside PyTorch on seeded shapes outside the benchmark, in interleaved rounds.

Each side's figure is its best round. The sides get the same inputs, and their results must agree.
"""

import argparse
import json
import math
import os
import statistics
import sys
from collections import defaultdict
from pathlib import Path

from common import BUILD, HERE, PEERS, Command, output_of
from compare import TUNED
from sweep_cases import cases

SIDES: dict[str, Command] = {
    "weft": [BUILD / "bin/weft-sweep"],
    "torch-mkl": [PEERS / "mkl/bin/python", HERE / "sweep_torch.py"],
    "torch-openblas": [PEERS / "openblas/bin/python", HERE / "sweep_torch.py"],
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
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--seconds", type=float, default=0.05, help="per case, side and round")
    parser.add_argument("--json", type=Path, help="also write each side's best seconds here")
    args = parser.parse_args()
    chosen = [case for case in cases(args.seed) if case["name"].startswith(tuple(args.prefixes))]
    if args.rounds < 1 or not chosen:
        parser.error("there is nothing to run")

    lines = "".join(json.dumps(case | {"seconds": args.seconds}) + "\n" for case in chosen)
    threads = dict.fromkeys(["WEFT_NUM_THREADS", "OMP_NUM_THREADS"], str(args.threads))
    best: dict[str, dict[str, float]] = defaultdict(dict)
    norms: dict[str, float] = {}
    for number in range(1, args.rounds + 1):
        print(f"round {number} of {args.rounds}", file=sys.stderr)
        for who, command in SIDES.items():
            env = {**(os.environ if who == "weft" else TUNED), **threads}
            for row in map(json.loads, output_of(command, env, lines).splitlines()):
                name, times = row["name"], best[row["name"]]
                times[who] = min(row["seconds"], times.get(who, row["seconds"]))
                if not math.isclose(norms.setdefault(name, row["norm"]), row["norm"], rel_tol=1e-3):
                    raise SystemExit(
                        f"{name}: the norm is {norms[name]}, but {who} has {row['norm']}"
                    )

    print_table(best)
    if args.json:
        args.json.write_text(json.dumps(best, indent=1))


if __name__ == "__main__":
    main()

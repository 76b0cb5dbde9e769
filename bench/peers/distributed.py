"""Times train/gpt on one one-thread rank and on several, beside PyTorch's DistributedDataParallel.

Each rank has a batch of its own. Each figure is the best of the interleaved rounds.
"""

import argparse
import sys
import tempfile
from collections import defaultdict

from common import BUILD, HERE, PEERS, Command, output_of
from sides import TUNED

TOKENS_PER_RANK = 8 * 256
MPIRUN = ["mpirun", "--bind-to", "none", "--oversubscribe", "--allow-run-as-root"]
# Every rank is on this machine.
LOCAL = {
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "GLOO_SOCKET_IFNAME": "lo",
}
SIDES = ["weft", "torch-mkl", "torch-openblas"]


def tokens_per_second(side: str, ranks: int, steps: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        program: Command = [BUILD / "bin/weft-bench-dist", str(steps)]
        if side != "weft":
            python = PEERS / side.removeprefix("torch-") / "bin/python"
            program = [python, HERE / "torch_ddp.py", str(steps), f"{folder}/ranks"]
        output = output_of([*MPIRUN, "-n", str(ranks), *program], TUNED | LOCAL)
    return ranks * TOKENS_PER_RANK / float(output.split()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench --distributed", description=__doc__)
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--steps", type=int, default=5, help="timed in each run")
    args = parser.parse_args()
    if args.ranks < 2 or args.rounds < 1 or args.steps < 1:
        parser.error("--ranks must be at least 2, and --rounds and --steps at least 1")

    best: dict[tuple[str, int], float] = defaultdict(float)
    for number in range(1, args.rounds + 1):
        print(f"round {number} of {args.rounds}", file=sys.stderr)
        for side in SIDES:
            for ranks in 1, args.ranks:
                rate = tokens_per_second(side, ranks, args.steps)
                best[side, ranks] = max(best[side, ranks], rate)

    print(f"{'tokens/s':16}{'1 rank':>10}{f'{args.ranks} ranks':>10}{'scaling':>9}")
    for side in SIDES:
        one, many = best[side, 1], best[side, args.ranks]
        print(f"{side:16}{one:10.0f}{many:10.0f}{many / one:9.2f}")


if __name__ == "__main__":
    main()

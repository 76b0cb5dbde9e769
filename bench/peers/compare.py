"""Times Weft beside every peer, and prints the ratios.

Each round starts the sides afresh, and they take turns at each workload. A side's figure is its
best turn, because noise on a shared machine only ever adds time.
"""

import argparse
import json
import os
import sys
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

from common import BUILD, HERE, PEERS, Command, output_of
from report import Result, summary, write_report
from sides import TUNED, Side, SideFailedError

AVX2 = {
    "WEFT_ISA": "avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
}

# On a GPU, how many times as fast as eager PyTorch Weft means to be.
SMALL_MODELS = ("train/lenet5", "train/mlp", "train/tiny_mlp")
SMALL_MODEL_TARGET = 2.0
SMALL_OPS = ("op/add_16", "op/matmul_64", "op/matmul_256")
LARGE_OP_TARGET = 0.9

# A round has this many turns, or only one if every side's step takes longer than a turn.
TURNS = 5
# A step this slow is timed once only.
SLOW_SECONDS = 5

# Each side's command and environment. "stock" is PyTorch with its defaults.
Contenders = dict[str, tuple[Command, dict[str, str] | None]]


def gpu_contenders(weft: Path, python: Path) -> Contenders:
    """Stock PyTorch convolves in TF32, so "torch-float32" is the side that does Weft's sums."""
    torch: Command = [python, HERE / "torch_workloads.py"]
    return {
        "weft": ([weft], None),
        "stock": (torch, None),
        "torch-float32": ([*torch, "--mode", "channels_last", "--no-tf32"], None),
    }


def cpu_contenders(weft: Path) -> Contenders:
    def torch(build: str, mode: str) -> Command:
        return [PEERS / build / "bin/python", HERE / "torch_workloads.py", "--mode", mode]

    return {
        "weft": ([weft], None),
        "stock": (torch("mkl", "eager"), None),
        "torch-mkl": (torch("mkl", "channels_last"), TUNED),
        "torch-openblas": (torch("openblas", "channels_last"), TUNED),
        "onnxruntime": (torch("openblas", "onnxruntime"), TUNED),
    }


def take_turns(name: str, sides: dict[str, Side], turn: float, best: dict[str, float]) -> set[str]:
    """Lowers each side's `best` seconds for one workload. Returns the sides that failed."""
    failed = set()
    for _ in range(TURNS):
        for who, side in sides.items():
            can_run = who != "onnxruntime" or name.startswith("infer/")
            if not can_run or who in failed or best.get(who, 0) > SLOW_SECONDS:
                continue
            try:
                seconds = side.ask(name)["seconds"]
                best[who] = min(seconds, best.get(who, seconds))
            except SideFailedError as error:
                print(error, file=sys.stderr)
                failed.add(who)
        if all(seconds > turn for seconds in best.values()):
            break
    return failed


def gpu_verdict(name: str, times: dict[str, float]) -> str:
    is_large_op = name.startswith("op/") and name not in SMALL_OPS
    if "torch-float32" not in times or not (is_large_op or name in SMALL_MODELS):
        return ""
    ratio = times["torch-float32"] / times["weft"]
    target = LARGE_OP_TARGET if is_large_op else SMALL_MODEL_TARGET
    return f"  {ratio:.2f} x float32: {'meets' if ratio >= target else 'MISSES'} {target}"


def print_table(best: dict[str, dict[str, float]]) -> None:
    print(
        f"{'workload':22}{'stock ms':>10}{'best ms':>10}  {'best peer':16}"
        f"{'weft ms':>10}{'x stock':>9}{'x best':>8}"
    )
    for name, times in best.items():
        if "weft" not in times or "stock" not in times:
            continue
        ours, stock = times["weft"], times["stock"]
        theirs, peer = min((seconds, who) for who, seconds in times.items() if who != "weft")
        print(
            f"{name:22}{stock * 1e3:10.4g}{theirs * 1e3:10.4g}  {peer:16}"
            f"{ours * 1e3:10.4g}{stock / ours:9.2f}{theirs / ours:8.2f}{gpu_verdict(name, times)}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument("prefixes", nargs="*", help="only workloads whose names start with these")
    parser.add_argument("--weft", type=Path, default=BUILD / "bin/weft-bench", help="its path")
    parser.add_argument("--device", default="cpu", help="cpu, cuda or cuda:N")
    parser.add_argument(
        "--python", type=Path, default=sys.executable, help="on a GPU, the Python that has PyTorch"
    )
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--seconds", type=float, default=0.5, help="per workload, side and round")
    parser.add_argument("--json", type=Path, help="also write each side's best seconds here")
    parser.add_argument("--report", type=Path, help="also write speed.md and speed.svg here")
    parser.add_argument("--avx2", action="store_true", help="hold Weft and PyTorch to AVX2")
    args = parser.parse_args()
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")

    if args.avx2:
        os.environ.update(AVX2)
        TUNED.update(AVX2)

    weft = args.weft.resolve()
    names = output_of([weft, "--list", *args.prefixes]).split()
    turn = args.seconds / TURNS
    flags = [
        "--on-request",
        f"--threads={args.threads}",
        f"--seconds={turn}",
        f"--device={args.device}",
    ]
    on_cpu = args.device == "cpu"
    contenders = cpu_contenders(weft) if on_cpu else gpu_contenders(weft, args.python)
    best: dict[str, dict[str, float]] = defaultdict(dict)
    missing: set[str] = set()
    for number in range(1, args.rounds + 1):
        print(f"round {number} of {args.rounds}", file=sys.stderr)
        with ExitStack() as stack:
            sides = {
                who: stack.enter_context(Side([*command, *flags], env))
                for who, (command, env) in contenders.items()
            }
            for name in names:
                missing |= {f"{name} ({who})" for who in take_turns(name, sides, turn, best[name])}

    print_table({name: best[name] for name in names})
    if args.json:
        args.json.write_text(json.dumps(best, indent=1))
    if missing:
        raise SystemExit(f"These failed, or have no twin in torch_workloads.py: {sorted(missing)}")
    results = [Result(name, best[name]) for name in names]
    print(*summary(results), sep="\n")
    if args.report and on_cpu:
        write_report(results, args.threads, args.report)


if __name__ == "__main__":
    main()

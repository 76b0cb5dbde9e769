#!/usr/bin/env python3
"""Tests and times this bundle of Weft on a GPU, in under ten minutes.

Run it with a Python that has PyTorch for CUDA 13, whose wheels hold cuBLASLt and cuDNN. A step that
fails or runs out of time does not stop the later ones.
"""

import argparse
import ctypes
import json
import os
import platform
import re
import shutil
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

BUNDLE = Path(__file__).resolve().parent
LIBRARIES = {"libcublasLt.so.13": "cublasLtGetVersion", "libcudnn.so.9": "cudnnGetVersion"}
# What the same command reaches on a CPU, less a margin for another order of sums.
LEAST_ACCURACY = 83.0
# How many times as fast as PyTorch the sweep's cases have to be.
SWEEP_MEAN = 1.3
SWEEP_LEAST = 0.7
# These take most of the card's memory, so they do not run beside the others.
GREEDY = "Cuda*OutOfMemory*:Cuda*Giga*:Cuda*32Bits*"
HARNESS = f"Rows/*:Cuda*-{GREEDY}"
CONVOLUTIONS = "Rows/convolution.*:Rows/lenet5.*:CudaConvolution.*Agree*:*Pooling*Tf32"
PRODUCTS = (
    f"Rows/matmul.*:Rows/conv*:Rows/attention.*:CudaMatmul*:CudaConv*:CudaAttention*-{GREEDY}"
)
# The sanitizer slows every kernel down, so it gets the tests that were written for the GPU.
SANITIZED = f"CudaKernels*:CudaMatmul*:CudaConv*:CudaNorms*:CudaAttention*:Rows/lenet5.*-{GREEDY}"

Command = Sequence[str | Path]
# "passed", "skipped: why" or "FAILED: why"
Verdict = str


def wheel_folders() -> list[Path]:
    """The folders of this Python's NVIDIA wheels that hold a library of ours."""
    wheels = [folder for entry in sys.path for folder in Path(entry).glob("nvidia/*/lib")]
    return [folder for folder in wheels if any((folder / name).exists() for name in LIBRARIES)]


class Checks:
    def __init__(self, logs: Path):
        self.logs = logs
        self.folders = wheel_folders()
        paths = [*map(str, self.folders), os.environ.get("LD_LIBRARY_PATH", "")]
        self.environment = {
            "WEFT_PLUGIN_DIR": str(BUNDLE / "lib"),
            **os.environ,
            "LD_LIBRARY_PATH": ":".join(filter(None, paths)),
        }

    def run(
        self, name: str, seconds: float, *commands: Command, shown: str = ".", **variables: str
    ) -> Verdict:
        """Runs the commands side by side, and prints the lines of their logs that match `shown`."""
        deadline = time.monotonic() + seconds
        logs = [self.logs / f"{name}-{number}.log" for number in range(len(commands))]
        processes = []
        verdict = "passed"
        try:
            for number, (command, log) in enumerate(zip(commands, logs, strict=True)):
                shard = {"GTEST_TOTAL_SHARDS": str(len(commands)), "GTEST_SHARD_INDEX": str(number)}
                environment = {**self.environment, **shard, **variables}
                with log.open("w") as output:
                    processes.append(
                        subprocess.Popen(
                            command,
                            env=environment,
                            stdout=output,
                            stderr=output,
                            start_new_session=True,
                        )
                    )
            for process in processes:
                if status := process.wait(max(deadline - time.monotonic(), 0)):
                    verdict = f"FAILED: status {status}"
        except subprocess.TimeoutExpired:
            verdict = f"FAILED: not done after {seconds:.0f} s"
        finally:
            for process in processes:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)
        lines = [line for log in logs for line in log.read_text(errors="replace").splitlines()]
        print(*[line for line in lines if re.search(shown, line)][:60], sep="\n")
        return verdict

    def tests(
        self,
        name: str,
        seconds: float,
        pattern: str,
        wrapper: Command = (),
        most_shards: int = 8,
        **variables: str,
    ) -> Verdict:
        command = [
            *wrapper,
            BUNDLE / "bin/weft-tests",
            "--gtest_brief=1",
            f"--gtest_filter={pattern}",
        ]
        shards = min(len(os.sched_getaffinity(0)), most_shards)
        return self.run(
            name,
            seconds,
            *[command] * shards,
            shown=r"FAILED|PASSED|SUMMARY|=== (Invalid|Error|Race|Barrier)",
            **variables,
        )

    def beside_pytorch(self, name: str, script: str, program: str, seconds: float) -> Command:
        return [
            sys.executable,
            BUNDLE / "peers" / script,
            f"--weft={BUNDLE / 'bin' / program}",
            "--device=cuda",
            "--rounds=1",
            f"--seconds={seconds}",
            f"--json={self.logs / name}.json",
        ]

    def versions(self) -> Verdict:
        print(platform.platform(), "with Python", platform.python_version())
        verdict = "passed"
        for name, function in LIBRARIES.items():
            path = next((str(f / name) for f in self.folders if (f / name).exists()), name)
            try:
                print(path, "is version", ctypes.CDLL(path)[function]())
            except OSError as error:
                verdict = f"FAILED: {error}"
        torch = "import torch; print('PyTorch', torch.__version__, 'for CUDA', torch.version.cuda)"
        commands: list[Command] = [[sys.executable, "-c", torch]]
        if shutil.which("nvidia-smi"):
            commands.append(["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv"])
        found = self.run("versions", 25, *commands)
        return found if verdict == "passed" else verdict

    def device(self) -> Verdict:
        bench = BUNDLE / "bin/weft-bench"
        return self.run("device", 20, [bench, "--device", "cuda", "--seconds", "0", "op/add_16"])

    def harness(self) -> Verdict:
        return self.tests("harness", 120, HARNESS)

    def memory(self) -> Verdict:
        return self.tests("memory", 25, GREEDY, most_shards=1)

    def libraries(self) -> Verdict:
        return self.tests("libraries", 30, PRODUCTS, WEFT_PREFER_CUDA_LIBRARIES="1")

    def fallback(self) -> Verdict:
        return self.tests(
            "fallback", 30, CONVOLUTIONS, WEFT_NO_CUDNN="1", WEFT_PREFER_CUDA_LIBRARIES="1"
        )

    def sanitizer(self) -> Verdict:
        program = shutil.which("compute-sanitizer") or shutil.which(
            "/usr/local/cuda/bin/compute-sanitizer"
        )
        if program is None:
            return "skipped: there is no compute-sanitizer on the PATH"
        # The libraries try calls that may fail, and Weft checks its own.
        return self.tests(
            "sanitizer", 110, SANITIZED, [program, "--error-exitcode=1", "--report-api-errors=no"]
        )

    def lenet5(self) -> Verdict:
        flags = [
            "--device",
            "cuda",
            "--epochs",
            "10",
            "--output",
            f"{self.logs}/lenet5.safetensors",
        ]
        demo: Command = [BUNDLE / "bin/weft-demo", "--data", BUNDLE / "data", *flags]
        verdict = self.run("lenet5", 30, demo, shown="LeNet|epoch|accuracy|weft-demo")
        found = re.search(r"accuracy: ([\d.]+)", (self.logs / "lenet5-0.log").read_text())
        if found and float(found[1]) < LEAST_ACCURACY:
            return f"FAILED: the accuracy is under {LEAST_ACCURACY}%"
        return verdict

    def timings(self) -> Verdict:
        command = self.beside_pytorch("timings", "compare.py", "weft-bench", seconds=0.3)
        verdict = self.run("timings", 150, command)
        misses = (self.logs / "timings-0.log").read_text().count("MISSES")
        return f"FAILED: {misses} workloads miss their targets" if misses else verdict

    def sweep(self) -> Verdict:
        command = self.beside_pytorch("sweep", "sweep.py", "weft-sweep", seconds=0)
        verdict = self.run("sweep", 55, command, shown="geometric|slower|worst|norm is|failed")
        if verdict != "passed":
            return verdict
        cases = json.loads((self.logs / "sweep.json").read_text()).values()
        ratios = [seconds["torch-float32"] / seconds["weft"] for seconds in cases]
        if statistics.geometric_mean(ratios) < SWEEP_MEAN or min(ratios) < SWEEP_LEAST:
            return f"FAILED: the mean is under {SWEEP_MEAN}, or a case under {SWEEP_LEAST}"
        return verdict


STEPS: dict[str, Callable[[Checks], Verdict]] = {
    step.__name__: step
    for step in (
        Checks.versions,
        Checks.device,
        Checks.harness,
        Checks.memory,
        Checks.libraries,
        Checks.fallback,
        Checks.sanitizer,
        Checks.lenet5,
        Checks.timings,
        Checks.sweep,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", nargs="*", help=f"by default all of {', '.join(STEPS)}")
    parser.add_argument("--logs", type=Path, default=Path("weft-logs"), help="by default weft-logs")
    args = parser.parse_args()
    if unknown := set(args.steps) - set(STEPS):
        parser.error(f"there is no step called {unknown.pop()}")
    args.logs.mkdir(parents=True, exist_ok=True)

    checks = Checks(args.logs.resolve())
    verdicts = {}
    for name in args.steps or STEPS:
        print(f"\n== {name}", flush=True)
        start = time.monotonic()
        verdicts[name] = f"{STEPS[name](checks)} ({time.monotonic() - start:.0f} s)"
        if name == "device" and verdicts[name].startswith("FAILED"):
            print("Every later step needs a card.")
            break
    print(f"\n== summary; the logs are in {args.logs}")
    for name, verdict in verdicts.items():
        print(f"{name:10} {verdict}")
    sys.exit(any(verdict.startswith("FAILED") for verdict in verdicts.values()))


if __name__ == "__main__":
    main()

"""The programs being compared, kept running so that they can take short turns.

Other tenants slow a shared machine for seconds at a time. In turns, all meet the same noise.
"""

import json
import os
import signal
from collections.abc import Mapping
from contextlib import suppress
from subprocess import PIPE, Popen
from tempfile import TemporaryFile

from common import Command

# Freed memory stays mapped, on huge pages, and OpenBLAS picks its own kernel.
TUNED = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
TUNED["GLIBC_TUNABLES"] = (
    "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=8589934592:glibc.malloc.hugetlb=1"
)


class SideFailedError(SystemExit):
    """Unless it is caught, it ends the script with its message, as `output_of` does."""


class Side:
    """A program that answers each line of its input with a line of JSON.

    It starts at the first request, and again after a failure. Between requests it is stopped, or
    its threads would spin.
    """

    def __init__(self, command: Command, env: Mapping[str, str] | None = None) -> None:
        self.command, self.env = command, env
        self.process: Popen[str] | None = None

    def __enter__(self) -> "Side":
        self.messages = TemporaryFile("w+")
        return self

    def __exit__(self, *error: object) -> None:
        self.end()
        self.messages.close()

    def end(self) -> None:
        if self.process:
            self.process.kill()
            self.process.communicate()
            self.process = None

    def ask(self, request: str) -> dict[str, float]:
        self.process = process = self.process or Popen(
            self.command, env=self.env, stdin=PIPE, stdout=PIPE, stderr=self.messages, text=True
        )
        assert process.stdin and process.stdout
        process.send_signal(signal.SIGCONT)
        # If it has died, its status and messages say more.
        with suppress(BrokenPipeError):
            print(request, file=process.stdin, flush=True)
        if line := process.stdout.readline():
            process.send_signal(signal.SIGSTOP)
            answer: dict[str, float] = json.loads(line)
            return answer
        status = process.wait()
        self.end()
        self.messages.seek(0)
        messages = self.messages.read()
        self.messages.seek(0)
        self.messages.truncate()
        command = " ".join(map(str, self.command))
        raise SideFailedError(f"{command} failed with status {status} on {request}:\n{messages}")

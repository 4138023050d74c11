"""Whole `uavel` processes, measured from outside. Peak memory comes from the operating system, which must be Linux."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

UAVEL = [sys.executable, "-m", "uavel"]


class Cost(NamedTuple):
    seconds: float
    gigabytes: float  # Linux reports at least the caller's own peak
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s"


def measured(*words: str | Path) -> Cost:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        began, process = time.perf_counter(), subprocess.Popen([*UAVEL, *words], stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        output.seek(0), errors.seek(0)
        if status:
            raise SystemExit(f"{words} failed:\n{errors.read()}")
        return Cost(seconds, usage.ru_maxrss * 1024 / 1e9, output.read())


def evaluate(*words: str | Path) -> dict:
    return json.loads(measured("evaluate", *words, "--json").output)

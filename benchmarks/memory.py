"""Trains for an hour, and prints the memory that the process holds as it goes.

Run from the repository's root: python -m benchmarks.memory [KEY=VALUE…]
"""

import contextlib
import subprocess
import sys
import tempfile
import time

import psutil

from benchmarks.processes import UAVEL

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as output:
        words = ["run", "display=none", "train.seconds=3600", f"output={output}", *sys.argv[1:]]
        process, began = subprocess.Popen([*UAVEL, *words], stderr=subprocess.DEVNULL), time.monotonic()
        while process.poll() is None:
            held = psutil.Process(process.pid).memory_info().rss
            print(f"{(time.monotonic() - began) / 60:.0f} min: {held / 1e6:,.0f} MB", flush=True)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(120)
    sys.exit(process.returncode)

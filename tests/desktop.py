"""A virtual screen with a keyboard and a mouse, and the real program on it."""

import contextlib
import os
import shutil
import subprocess
import time

import numpy as np
from PIL import ImageGrab

from tests.conftest import command

AVAILABLE = all(shutil.which(tool) for tool in ("Xvfb", "xdotool"))


def until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


class Desktop:
    def __init__(self):
        self._server = subprocess.Popen(
            ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x720x24", "-nolisten", "tcp", "-noreset"],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self.display = f":{int(self._server.stdout.readline())}"
        self.environment = {key: value for key, value in os.environ.items() if not key.startswith(("SDL_", "WAYLAND"))}
        self.environment["DISPLAY"] = self.display

    def do(self, *words):
        return subprocess.run(
            ["xdotool", *map(str, words)], env=self.environment, check=True, capture_output=True
        ).stdout

    def click(self, x, y):
        self.do("mousemove", x, y, "sleep", 0.2, "mousedown", 1, "sleep", 0.2, "mouseup", 1, "sleep", 0.2)

    def picture(self):
        return ImageGrab.grab(xdisplay=self.display).convert("RGB")

    def pixels(self, rect):
        return np.asarray(self.picture())[rect.top : rect.bottom, rect.left : rect.right]

    @contextlib.contextmanager
    def running(self, output, *words):
        """The program, with all that it prints in the file `output`."""
        with output.open("w") as file:
            process = subprocess.Popen(command(*words), env=self.environment, stdout=file, stderr=subprocess.STDOUT)
        try:
            self.do("mousemove", 300, 20)
            yield process
        finally:
            process.terminate()
            process.wait(60)

    def close(self):
        self._server.terminate()
        self._server.communicate()

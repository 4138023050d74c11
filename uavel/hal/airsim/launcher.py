"""Starts and stops a packaged simulator."""

import contextlib
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

import psutil

from uavel.errors import InputError

_GRACE = 10.0  # s between asking it to end and ending it


def find_program(name: str) -> str:
    if (program := shutil.which(name)) is None:
        raise InputError(f"backend.launch: {name} is not a program that can be run. Give the level's .sh or .exe.")
    return program


def launch_command(program: str, arguments: Sequence[str], settings: Path) -> list[str]:
    return [program, *arguments, f"-settings={settings.resolve()}", "-windowed", "-ResX=640", "-ResY=480"]


class Launched:
    def __init__(self, command: Sequence[str], log: Path) -> None:
        """No shell reads the command. It gets a session of its own, so that Ctrl-C lets us save before it ends."""
        with log.open("ab") as output:
            try:
                self._process = psutil.Popen(
                    command,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=subprocess.STDOUT,
                    start_new_session=True,
                    creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
                )
            except OSError as error:
                raise InputError(f"backend.launch: {command[0]} did not start ({error.strerror}).") from None
        self._family: set[psutil.Process] = set()

    def is_running(self) -> bool:
        """A level's script starts the real program as its child, so this notes the children while it can."""
        if self._process.poll() is None:
            with contextlib.suppress(psutil.Error):
                self._family |= {self._process, *self._process.children(recursive=True)}
            return True
        return any(map(_is_alive, self._family))

    def stop(self) -> None:
        self.is_running()
        for end in (psutil.Process.terminate, psutil.Process.kill):
            for process in (alive := list(filter(_is_alive, self._family))):
                with contextlib.suppress(psutil.Error):
                    end(process)
            for _ in range(int(_GRACE * 10)):
                if not any(map(_is_alive, psutil.wait_procs(alive, 0.1)[1])):
                    break
        self._process.poll()


def _is_alive(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.Error):
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return False

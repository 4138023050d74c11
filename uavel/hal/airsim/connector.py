"""Gets a working link to a simulator that suits the config: by attaching, by launching, or by trying again."""

import time
from pathlib import Path
from typing import NamedTuple

from uavel.config.schema import Config
from uavel.errors import InputError, SimulatorError
from uavel.hal.airsim.client import Client
from uavel.hal.airsim.launcher import Launched, find_program, launch_command
from uavel.hal.airsim.needs import Equipment, Verdict, judge, settings_text
from uavel.hal.airsim.rpc import Connection, LinkError
from uavel.hal.airsim.settings import Settings, parse_settings, read_settings_text
from uavel.hal.backend import Surroundings
from uavel.storage import write_text

SETTINGS_FILE, _LOG_FILE = "settings.json", "simulator.log"
_POLL = 0.25  # s between attempts


class Attached(NamedTuple):
    client: Client
    settings: Settings
    equipment: list[Equipment]


class Connector:
    def __init__(self, config: Config, surroundings: Surroundings) -> None:
        self._config, self._backend, self._around = config, config.backend, surroundings
        self._address = f"{config.backend.host}:{config.backend.port}"
        self._launched: Launched | None = None
        self._has_attached = False

    def connect(self) -> Attached:
        """The first time."""
        return self._attach_if_running() or self._launch()

    def reconnect(self, relaunch: bool) -> Attached:
        """A simulator that we started is started again if it has died, is silent, or `relaunch` says so."""
        if not self._backend.launch:
            return self._keep_trying(self._backend.reconnect_seconds)
        return self._launch() if relaunch else self.connect()

    def check(self) -> None:
        """Looks, and touches nothing: it starts no program, and neither pauses nor resets the simulator."""
        if self._backend.settings:
            self._judge_own_file()
            self._around.say(f"Settings: {self._backend.settings} has all that this config needs.")
        if attached := self._attach_if_running():
            attached.client.close()
        else:
            self._around.say(f"Simulator: a run will start {find_program(self._backend.launch[0])}")

    def close(self) -> None:
        if self._launched:
            self._launched.stop()

    def _attach_if_running(self) -> Attached | None:
        """None if nothing answers, and there is a program to start."""
        try:
            return self._attach()
        except LinkError as error:
            if self._backend.launch:
                return None
            raise SimulatorError(
                f"No simulator answers at {self._address} ({error}). Start AirSim or `uavel serve` first, "
                "or set backend.launch to a packaged level."
            ) from None

    def _attach(self) -> Attached:
        connection = Connection(self._backend.host, self._backend.port, self._backend.timeout)
        try:
            client, source = Client(connection), f"The settings of the simulator at {self._address}"
            settings = parse_settings(client.settings_text(), source)
            verdict = self._accept(judge(settings, self._config, client.fork), source)
            client.detect_layout(verdict.equipment[0].vehicle)
        except BaseException as error:
            connection.close()
            if self._has_attached and isinstance(error, InputError):  # they did suit, so they may again
                raise LinkError(str(error)) from None
            raise
        if not self._has_attached:
            names = ", ".join(each.vehicle for each in verdict.equipment)
            self._around.say(f"Simulator: {client.fork} at {self._address}, flying {names}.")
        self._has_attached = True
        return Attached(client, settings, verdict.equipment)

    def _accept(self, verdict: Verdict, source: str) -> Verdict:
        for note in verdict.notes if not self._has_attached else ():
            self._around.say(f"Note: {note}")
        if verdict.problems:
            changes = "".join(f"\n- {problem}" for problem in verdict.problems)
            raise InputError(f"{source} lack what this config needs. Change them, and start AirSim again:{changes}")
        return verdict

    def _judge_own_file(self) -> Path:
        path = Path(self._backend.settings or "")
        settings = parse_settings(read_settings_text(path), str(path))
        verdict = judge(settings, self._config)
        if settings.ApiServerPort != self._backend.port:
            verdict.problems.append(
                f'Set "ApiServerPort": {self._backend.port}, or backend.port={settings.ApiServerPort}.'
            )
        self._accept(verdict, f"The settings in {path}")
        return path

    def _launch(self) -> Attached:
        self.close()
        own = self._judge_own_file() if self._backend.settings else None
        program = find_program(self._backend.launch[0])  # before a run folder is made for it
        folder = self._around.folder()
        if own is None:
            write_text(folder / SETTINGS_FILE, settings_text(self._config))
        command = launch_command(program, self._backend.launch[1:], own or folder / SETTINGS_FILE)
        self._around.say(f"Starting {program}…")
        self._launched = Launched(command, folder / _LOG_FILE)
        return self._keep_trying(self._backend.startup_seconds)

    def _keep_trying(self, seconds: float) -> Attached:
        deadline = time.monotonic() + seconds
        while True:
            try:
                attached = self._attach()
            except LinkError as error:
                reason = str(error)
            else:
                if self._launched:
                    self._launched.is_running()  # notes its children, so that they are stopped too
                return attached
            self._around.check_for_stop()
            if self._launched and not self._launched.is_running():
                log = (self._around.folder() / _LOG_FILE).read_text(errors="replace")[-600:].strip()
                raise SimulatorError(
                    f"The simulator ended before it answered at {self._address}. Its last words: {log}"
                )
            if time.monotonic() > deadline:
                raise SimulatorError(
                    f"The simulator at {self._address} did not answer within {seconds:g} s ({reason})."
                )
            time.sleep(_POLL)

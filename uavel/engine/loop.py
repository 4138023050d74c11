"""The one loop that every mode runs."""

from typing import Any, Protocol

from uavel.config.config_file import ConfigFile
from uavel.config.schema import Config
from uavel.config.tuning import Value
from uavel.engine.link import Command, Link, Order, Snapshot, Tune
from uavel.engine.tuner import Tuner
from uavel.errors import InputError


class Session(Protocol):
    @property
    def config(self) -> Config: ...

    @property
    def finished(self) -> bool: ...

    @property
    def is_waiting(self) -> bool:
        """For its watcher to catch up."""

    def advance(self) -> None: ...

    def handle(self, command: Command) -> str | None:
        """A command that means something to this mode alone. It may answer with a line for the user."""

    def retune(self, config: Config, changes: dict[str, Value]) -> None: ...

    def snapshot(self) -> Snapshot: ...

    def save(self) -> str: ...

    def finish(self) -> dict[str, Any]:
        """Saves, and sums the run up."""

    def close(self) -> None: ...


def run_loop(session: Session, link: Link, file: ConfigFile | None) -> None:
    tuner, paused = Tuner(session.config, file, session.retune), False
    while not session.finished:
        for command in link.commands(wait=paused or session.is_waiting):
            if command is Order.STOP:
                return
            if command in (Order.PAUSE, Order.RESUME, Order.STEP):
                paused = command is not Order.RESUME
                if command is Order.STEP and not session.finished:
                    session.advance()
                continue
            try:
                if answer := _obey(command, session, tuner):
                    link.say(answer)
            except (InputError, OSError) as error:  # a bad edit or a failed write must not end the run
                link.say(str(error), is_error=True)
        if not (paused or session.is_waiting or session.finished):
            session.advance()
        if link.wants_snapshot() or session.finished:
            link.show(session.snapshot())


def _obey(command: Command, session: Session, tuner: Tuner) -> str | None:
    match command:
        case Tune(key, text):
            return tuner.edit(key, text)
        case Order.WRITE_CONFIG:
            return tuner.write()
        case Order.RELOAD_CONFIG:
            return tuner.reload()
        case Order.SAVE:
            return session.save()
    return session.handle(command)

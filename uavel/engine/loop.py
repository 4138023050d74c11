"""The one loop that every mode runs."""

from typing import Protocol

from uavel.engine.link import Link, Order, Snapshot


class Session(Protocol):
    @property
    def finished(self) -> bool: ...

    def advance(self) -> None: ...

    def snapshot(self) -> Snapshot: ...

    def save(self) -> None: ...


def run_loop(session: Session, link: Link) -> None:
    paused = False
    while not session.finished:
        for command in link.commands(wait=paused):
            match command:
                case Order.STOP:
                    return
                case Order.PAUSE | Order.RESUME:
                    paused = command is Order.PAUSE
                case Order.STEP if not session.finished:
                    paused = True
                    session.advance()
                case Order.SAVE:
                    session.save()
        if not paused and not session.finished:
            session.advance()
        if link.wants_snapshot() or session.finished:
            link.show(session.snapshot())

"""The files that grow during a run. A resume cuts each back to its checkpoint, so no row is ever doubled."""

import contextlib
import io
import os
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from uavel.errors import InputError
from uavel.kernels import Array
from uavel.storage import writing
from uavel.tasks.env import Episode
from uavel.tasks.rewards import term_names
from uavel.tasks.task import Task

Lengths = dict[str, int]  # bytes in each file, by its path in the run folder


def _check_is_own(path: Path) -> None:
    if path.is_symlink():  # in a stranger's folder, it could lead to one of the user's files
        raise InputError(f"{path}: a link, and resuming would cut what it leads to. Put a copy in its place.")


class _NamedFile(io.FileIO):
    def write(self, data: Any) -> int:
        with writing(self.name):
            return super().write(data)


class _Log:
    """A file that is added to from byte `length` on."""

    def __init__(self, path: Path, length: int) -> None:
        self.path = path
        _check_is_own(path)
        with writing(path):
            self._file = io.BufferedWriter(_NamedFile(path, "a"))
            self._file.truncate(min(length, self._file.tell()))
            self._file.seek(0, os.SEEK_END)

    def flush(self) -> Lengths:
        self._file.flush()
        return {self.path.name: self._file.tell()}

    def close(self) -> None:
        """Flush first. It cannot fail, or a log left open could add its last rows to a resumed run."""
        with contextlib.suppress(OSError):
            self._file.close()


class TextLog(_Log):
    def __init__(self, path: Path, lengths: Lengths, header: Iterable[str] = ()) -> None:
        super().__init__(path, lengths.get(path.name, 0))
        if header and not self._file.tell():
            self.row(header)

    def line(self, text: str) -> None:
        self._file.write(f"{text}\n".encode())

    def row(self, values: Iterable[Any]) -> None:
        """Numbers and our own words only, so nothing needs quoting."""
        self.line(",".join(f"{value:.6g}" if isinstance(value, float) else str(value) for value in values))


class EpisodeTable(TextLog):
    """episodes.csv. It holds no clock time, so the same seed gives the same file."""

    def __init__(self, folder: Path, lengths: Lengths, task: Task) -> None:
        self._has_cells = not task.has_goal
        columns = ["episode", "step", "outcome", "return", "steps", "flight_seconds", "distance", "straight_distance"]
        columns += ["mean_altitude", *(f"reward_{term}" for term in term_names(task.config))]
        columns += ["cells"] * self._has_cells
        super().__init__(folder / "episodes.csv", lengths, columns)

    def add(self, episode: Episode, step: int, weights: Array) -> None:
        rewards = (episode.terms * weights + 0.0).tolist()
        flight = (episode.steps, episode.seconds, episode.distance, episode.straight, episode.altitude)
        self.row(
            (episode.number, step, episode.outcome, sum(rewards), *flight, *rewards, *[episode.cells] * self._has_cells)
        )


class TensorBoardLog(_Log):
    """Writes event files itself: TensorFlow's writer costs a millisecond a value, and cannot be cut back."""

    def __init__(self, folder: Path, lengths: Lengths) -> None:
        from tensorboard.compat.proto import event_pb2, summary_pb2  # slow to import, and only training logs here
        from tensorboard.summary.writer.record_writer import RecordWriter

        self._event, self._summary = event_pb2.Event, summary_pb2.Summary
        folder.mkdir(exist_ok=True)
        self._earlier = {}
        for path in folder.glob("events.out.tfevents.*.uavel"):
            if path.name in lengths:
                _check_is_own(path)
                self._earlier[path.name] = min(lengths[path.name], path.stat().st_size)
                os.truncate(path, self._earlier[path.name])
            else:
                path.unlink()
        super().__init__(folder / f"events.out.tfevents.{int(time.time())}.{len(self._earlier):04d}.uavel", 0)
        self._records = RecordWriter(self._file)
        self._write(file_version="brain.Event:2")

    def add(self, step: int, values: Mapping[str, float]) -> None:
        scalars = [self._summary.Value(tag=tag, simple_value=value) for tag, value in values.items()]
        self._write(step=step, summary=self._summary(value=scalars))

    def flush(self) -> Lengths:
        return self._earlier | super().flush()

    def _write(self, **fields: Any) -> None:
        self._records.write(self._event(wall_time=time.time(), **fields).SerializeToString())

"""Writes a comparison: one HTML page that needs no other file, with each figure and table beside it."""

import base64
import csv
import html
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from uavel.studies import figures
from uavel.studies.measures import CAUSES, Contender, measures

Row = Mapping[str, Any]

_DPI = 130
_TEST_COLUMNS = (
    ("Seeds", "{seeds}"),
    ("Success", "{success:.1%}"),
    ("95 % interval", "{success_low:.1%} to {success_high:.1%}"),
    ("SPL", "{spl:.3f}"),
    ("Speed (m/s)", "{mean_speed:,.2f}"),
    ("Altitude (m)", "{mean_altitude:,.1f}"),
    ("Closest approach (m)", "{closest_approach:,.2f}"),
    ("Distance (m)", "{distance:,.1f}"),
    ("Cells", "{cells:,.1f}"),
)
_FAILURE_COLUMNS = tuple((cause.capitalize(), f"{{failed_{cause}:.1%}}") for cause in CAUSES)
_TRAINING_COLUMNS = (
    ("Episodes", "{training_episodes:,.0f}"),
    ("Steps", "{training_steps:,.0f}"),
    ("Seconds", "{training_seconds:,.0f}"),
    ("Success, last 500", "{training_success:.1%}"),
    ("Reward per step, last 500", "{training_reward_per_step:.4g}"),
)
_PAGE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>UAVEL comparison</title><style>
body {{ font: 15px/1.5 system-ui, sans-serif; color: #1a202c; max-width: 1100px; margin: 2em auto; padding: 0 1em }}
h2 {{ border-top: 1px solid #cbd5e0; padding-top: 1em; margin-top: 1.5em }}
table {{ border-collapse: collapse; margin: 1em 0; font-variant-numeric: tabular-nums }}
th, td {{ padding: .3em .8em; text-align: right; border-bottom: 1px solid #e2e8f0 }}
tr > :first-child {{ text-align: left; padding-left: 0; overflow-wrap: anywhere }}
figure {{ margin: 1.5em 0 }} img {{ max-width: 100% }} figcaption, .note {{ color: #4a5568; font-size: 14px }}
</style></head><body><h1>UAVEL comparison</h1>
{}
</body></html>
"""


def write_report(arenas: Mapping[str, Sequence[Contender]], notes: Sequence[str], folder: Path) -> list[Row]:
    """Returns the rows of results.csv."""
    parts = [f'<p class="note">{html.escape(note)}</p>' for note in notes]
    rows: list[Row] = []
    for number, (name, contenders) in enumerate(arenas.items(), 1):
        table = [{"world": name, "pilot": each.label} | measures(each.outings) for each in contenders]
        stem = folder / "figures" / "{}_{}".format(number, re.sub(r"\W+", "_", name)[:60])
        with matplotlib.rc_context(figures.STYLE):
            parts += [f"<h2>{html.escape(name)}</h2>", *_section(contenders, table, stem)]
        rows += table
    _write_table(folder / "results.csv", rows)
    _write_table(folder / "runs.csv", list(_run_rows(arenas)))
    _write_table(folder / "episodes.csv", list(_episode_rows(arenas)))
    (folder / "report.html").write_text(_PAGE.format("\n".join(parts)), encoding="utf-8")
    return rows


def _section(contenders: Sequence[Contender], table: Sequence[Row], stem: Path) -> list[str]:
    shown, has_goal = figures.coloured(contenders, table), contenders[0].outings[0].flights[0].goal_radius is not None
    barred, groups = (
        figures.best(contenders, table, figures.MOST_BARS),
        sum(not each.is_baseline for each in contenders),
    )
    which, which_bars = (
        f" The {most} most successful groups are shown." * (groups > most)
        for most in (figures.MOST_SHOWN, figures.MOST_BARS)
    )

    def figure(drawing: Figure, name: str, caption: str) -> str:
        stem.parent.mkdir(exist_ok=True)
        paths = [stem.with_name(f"{stem.name}_{name}.{kind}") for kind in ("png", "pdf")]
        for path in paths:
            drawing.savefig(path, dpi=_DPI)
        image = f'<img alt="{name}" src="data:image/png;base64,{base64.b64encode(paths[0].read_bytes()).decode()}">'
        return f"<figure>{image}<figcaption>{caption}</figcaption></figure>"

    return [
        "<h3>On unseen episodes</h3>",
        _table(table, [column for column in _TEST_COLUMNS if has_goal or column[0] != "SPL"]),
        figure(
            figures.results([contenders[n] for n in barred], [table[n] for n in barred], has_goal),
            "results",
            "The interval is a bootstrap over both seeds and episodes. Closest approach is the least room between the "
            f"hull and a lidar hit, as the median over successful flights.{which_bars}",
        ),
        "<h3>Causes of failure, as shares of all episodes</h3>",
        _table(table, _FAILURE_COLUMNS),
        "<h3>Learning</h3>",
        _table([row for row in table if "training_steps" in row], _TRAINING_COLUMNS),
        figure(
            figures.learning(shown),
            "learning",
            "Lines are means over seeds, and bands reach from the worst seed to the best. The top row is scored on "
            f"validation worlds, with the baselines dashed; the others include noise and experts.{which}",
        ),
        "<h3>Flights</h3>",
        figure(figures.speeds(shown), "speeds", f"All test flights; the slowest 2 % share the first bar.{which}"),
        figure(
            figures.trajectories(shown),
            "trajectories",
            f"The first test episodes, by each group's first seed, from above and in 3D. A cross is a crash.{which}",
        ),
    ]


def _table(rows: Sequence[Row], columns: Sequence[tuple[str, str]]) -> str:
    lines = ["".join(f"<th>{heading}</th>" for heading in ("Pilot", *(heading for heading, _ in columns)))]
    for row in rows:
        cells = (re.sub(r"nan%?", "–", form.format_map(row)) for _, form in columns)
        lines.append("".join(f"<td>{html.escape(cell)}</td>" for cell in (row["pilot"], *cells)))
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"


def _run_rows(arenas: Mapping[str, Sequence[Contender]]) -> Iterable[Row]:
    for name, contenders in arenas.items():
        for contender in contenders:
            for outing in contender.outings:
                if outing.entry:
                    run = {"run": outing.entry.folder.name, "seed": outing.entry.trained.seed}
                    own = {key: value for key, value in measures([outing]).items() if "seed" not in key}
                    yield {"world": name, "pilot": contender.label} | run | own


def _episode_rows(arenas: Mapping[str, Sequence[Contender]]) -> Iterable[Row]:
    fields = ("outcome", "seconds", "distance", "straight", "altitude", "closest", "cells")
    for name, contenders in arenas.items():
        for contender in contenders:
            for outing in contender.outings:
                who = {
                    "world": name,
                    "pilot": contender.label,
                    "seed": outing.entry.trained.seed if outing.entry else "",
                }
                for episode, cause in zip(outing.episodes, outing.causes(), strict=True):
                    flight = {field: getattr(episode, field) for field in fields}
                    yield who | {"episode": episode.number} | flight | {"cause": cause}


def _write_table(path: Path, rows: Sequence[Row]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows({key: _cell(value) for key, value in row.items()} for row in rows)


def _cell(value: Any) -> Any:
    """A name that a spreadsheet would take for a formula stays text."""
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.7g}"
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value

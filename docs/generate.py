"""Rewrites the key tables of the manual from the schemas. Run from the repository's root: python -m docs.generate"""

from pathlib import Path

from uavel.config.reference import reference_tables
from uavel.config.schema import Config
from uavel.studies.sweep_file import SweepFile
from uavel.world.schema import WorldFile

MARK = "<!-- Generated from the schema by `python -m docs.generate`. -->\n"
PAGES = {
    Path(__file__).parent / "config.md": Config,
    Path(__file__).parent / "worlds.md": WorldFile,
    Path(__file__).parent / "studies.md": SweepFile,
}


def current_text(page: Path) -> str:
    return page.read_text(encoding="utf-8").partition(MARK)[0] + MARK + "\n" + reference_tables(PAGES[page])


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(current_text(page), encoding="utf-8", newline="\n")

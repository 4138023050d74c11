"""Kills training with SIGKILL again and again, and checks that every run ends as an unbroken one does.

Run from the repository's root, on Linux or macOS: python -m benchmarks.kills [KILLS] [--seed N]
The runs are tiny, and MEP-DDPG and DQN take turns. Each unbroken run is a plain `python main.py`; the killed ones
are forked from a process that has imported TensorFlow, which saves most of the time.
"""

import argparse
import collections
import itertools
import shutil
import tempfile
from pathlib import Path

from tests.conftest import TINY, uavel
from tests.kills import MOMENTS, survive
from tests.test_dqn import SEEING

RECIPES = ([*TINY, "train.steps=6000"], [*TINY, *SEEING, "train.steps=6000"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kills", type=int, nargs="?", default=100)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    scratch, counts = Path(tempfile.mkdtemp(prefix="uavel_kills_")), collections.Counter()
    print(f"The runs are in {scratch}, and stay there if one fails.", flush=True)
    for number in itertools.count():
        words, unbroken = RECIPES[number % len(RECIPES)], scratch / f"unbroken_{number % len(RECIPES)}"
        if not unbroken.exists():
            uavel("run", *words, f"output={unbroken}")
        moments, seed = MOMENTS[: arguments.kills - counts["kills"]], f"{arguments.seed} {number}"
        counts.update(survive(words, scratch / f"killed_{number}", next(unbroken.iterdir()), moments, seed))
        print(
            f"{counts['kills']} kills, {counts['during a save']} of them during a save; "
            f"{number + 1} of {number + 1} runs ended identical, with no row doubled.",
            flush=True,
        )
        if counts["kills"] >= arguments.kills:
            break
    shutil.rmtree(scratch)


if __name__ == "__main__":
    main()

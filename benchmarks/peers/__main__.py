"""Installs the peers in environments of their own, runs ours and theirs in turn, and prints the ratios.

Run from the repository's root, on an idle Linux machine: python -m benchmarks.peers
"""

import argparse
from pathlib import Path

from benchmarks.peers import depth, flying, steps, updates
from benchmarks.peers.table import HEADING

CONTESTS = {"flying": flying.contest, "updates": updates.contest, "steps": steps.contest, "depth": depth.contest}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CONTESTS, default=[*CONTESTS])
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3], help="there is a round for each")
    parser.add_argument("--map", type=Path, help="a ROS map to take depth images in, beside the shipped floorplan")
    parser.add_argument("--tune", action="store_true", help="race every setting of every peer, not only the best")
    options = parser.parse_args()
    rows = [row for name in options.only for row in CONTESTS[name](options)]
    print(HEADING, *rows, sep="\n")

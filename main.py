"""Runs configs/config.yaml. With arguments it is the `uavel` command: try `python main.py --help`."""

from uavel.cli import main

if __name__ == "__main__":
    main()

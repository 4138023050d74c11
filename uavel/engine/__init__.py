"""The loop, its modes, evaluation, and what a run writes to disk."""

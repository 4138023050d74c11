"""UAVEL beside its peers. Each module is one contest; `python -m benchmarks.peers` runs them."""

"""UAVEL teaches drones to fly through unknown worlds."""

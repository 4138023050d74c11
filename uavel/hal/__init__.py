"""The hardware-abstraction layer: all that tasks, agents and experts know of a drone."""

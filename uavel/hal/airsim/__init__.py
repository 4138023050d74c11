"""The AirSim backend. With `uavel.server`, it is the only place where the NED frame exists."""

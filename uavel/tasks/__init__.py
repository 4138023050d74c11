"""Tasks turn readings into observations, rewards and endings. An Env is a backend and a task."""

"""What a user watches and steers a run with."""

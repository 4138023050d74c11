"""Worlds: their files, generators and importers, and the geometry kernels that answer for them."""

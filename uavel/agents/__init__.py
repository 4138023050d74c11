"""Learners, their experience pools, the expert, and the saved policy."""

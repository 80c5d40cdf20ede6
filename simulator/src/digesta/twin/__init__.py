"""Experiments that score an estimator against a known truth, and their reports."""

"""Simulated plants whose truth is known: sensors, faults, and the benchmark's recipe."""

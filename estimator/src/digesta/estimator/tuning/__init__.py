"""Fits the noise, the priors and the ammonia tolerance of a plant file to the plant's history."""

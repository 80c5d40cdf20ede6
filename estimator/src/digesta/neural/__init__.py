"""The amortised observer, the PINN smoother, and their fusion with the UKF (extra `neural`)."""

"""The amortised observer (extra `neural`), its fusion with the UKF, and the PINN smoother."""

"""The PINN smoother: a network of time, fitted to one window's readings under the model's laws."""

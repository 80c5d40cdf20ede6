"""Users' files: the plant file, logs, and the files of PyADM1ODE."""

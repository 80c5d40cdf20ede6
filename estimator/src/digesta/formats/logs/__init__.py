"""Plant logs as users save them. `reader.read_logs` is the way in."""

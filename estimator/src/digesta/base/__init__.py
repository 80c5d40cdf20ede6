"""What every layer needs: array types, the user error, compilation and worker processes."""

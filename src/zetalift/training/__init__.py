"""Training, calibration and evaluation. Only `trainer` and what it imports need JAX."""

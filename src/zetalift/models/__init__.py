"""Architectures, the model file, and the engine that runs them."""

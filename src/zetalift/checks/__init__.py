"""The one place that decides what is refused."""

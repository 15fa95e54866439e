"""Labelled frames: reading, writing, sampling and labelling them."""

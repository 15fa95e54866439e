"""Readers for structure files and finished outputs."""

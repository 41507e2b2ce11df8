"""Thin renderers of the result record."""

"""Checks in a subfolder are public too."""

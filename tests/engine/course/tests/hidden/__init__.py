"""Checks that only the judge holds. Their inputs follow the seed in course.toml."""

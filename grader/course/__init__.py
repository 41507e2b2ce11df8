"""A course on disk: course.toml, the lessons and the bank of known answers."""

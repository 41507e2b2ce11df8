"""Given code that puts the answers to work: a small network, and the lessons' pictures."""

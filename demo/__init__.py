"""Given code that puts the answers to work: the lessons' pictures, and small networks to run."""

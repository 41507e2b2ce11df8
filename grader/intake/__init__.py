"""Read work as it was handed in, and find the answers in it. No student code runs here."""

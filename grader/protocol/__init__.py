"""What a judge and a worker agree on: the program, the messages, and how values are written."""

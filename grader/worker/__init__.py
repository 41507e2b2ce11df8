"""The student's side of the wire. Nothing here may import a check, a solution or the course."""

"""Write a course, prove it sound and release it."""

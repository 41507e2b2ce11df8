"""`grader release`: a handout, an nbgrader course and Gradescope zips, from the one source."""

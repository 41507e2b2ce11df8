"""From the download to the gradebook. Start at `grading`, which takes the steps in order.

Whose work:  `downloads`, with `labels` (sites' file names), `single`, `submitted` and `work`.
The course:  `roster` and `gradebooks`, both read by `tables`; `policy`; `regrade`.
Results:     `outputs` writes the folder; `nbgrader_course` and `gradescope` serve those tools.
"""

"""Thin renderers of the result record.

Terminal:  `terminal` for a student and `summary` for an instructor, both through `console`.
Files:     `pages` fills the HTML templates, with figures from `overview`; `gradescope` is its JSON.
"""

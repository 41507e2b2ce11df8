"""The result record, shown to people.

Terminal:  `terminal` for a student and `summary` for an instructor, both through `console`.
Feedback:  `feedback` chooses what a student may read. `pages` gives it as HTML, `plain_text` as
           text, `attachments` in the format of the student's upload, and `gradescope` as JSON.
Staff:     `pages` also fills each student's staff page, and the class report from `overview`.
"""

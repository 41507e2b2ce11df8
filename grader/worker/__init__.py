"""The only code that runs a student's. Nothing here may import a check, a solution or the course.

Loading:   `loader` runs the student's files statement by statement. It uses `absent_libraries`,
           `needed_statements` and `stand_ins`.
Messages:  `serve` reads them from a socket, and a `session` answers each: by `locate`, or through
           the check's `endpoint`, which finds what is called in `remote_names`.
Calls:     they run under `call_guards`, past any `breakpoints`. `warm_up` rehearses one.
Errors:    `error_report` describes them; `scene` and `inspection` add what the line worked on.
"""

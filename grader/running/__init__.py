"""The judge's side: run the checks on a student's program, and score what comes back.

A class:       `batch` keeps results in a `result_store`; `pool` has a `judge` on each core.
A submission:  `judge` has a `submission_run` find the answers, has `suite` run the checks (through
               pytest and `plugin`, or the `outcome_cache`), and builds `items` from the outcomes.
               Where a TODO builds on one that fails, `stand_ins` has it judged again.
A check:       a `check_run` serves the `student` fixture, and watches for `changed_arguments`.
               `failures` words what went wrong.
A message:     `workers` sends it over a `connection`, within the `time_limits`, to a process that
               `launcher` has started.
"""

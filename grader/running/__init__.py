"""The judge's side: run the checks on a student's program, and score what comes back.

A class:       `batch` keeps results in a `result_store`, under a `fingerprint`. `pool` has a
               `judge` on each core.
A submission:  `judge` has a `submission_run` find the answers, has `suite` run the checks (through
               pytest and `plugin`, or the `outcome_cache`), and builds `items` from the outcomes.
               Where a TODO builds on one that fails, it is judged again with `stand_ins`. The
               `diagnoser` names a mistake from the `evidence`.
A check:       the `student_fixture` makes its calls through a `check_run`, which sends
               `remote_names` and watches for `changed_arguments` and `blind_spots`. `failures` and
               `call_outline` word what went wrong.
A message:     `workers` sends it over a `connection`, within the `time_limits`, to a process that
               `launcher` has started; `faults` are the ways in which that ends badly. A notebook
               has a `local_worker` instead.
"""

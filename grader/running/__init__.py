"""The judge's side: run the checks on a program, and score and diagnose what comes back.

Many:   `batch` stores results, and `pool` keeps a `judge` on each core.
One:    `presence` finds the answers, `suite` and `plugin` run pytest; `scoring`, `diagnosis`.
A call: `proxy` or `replay` asks `caller`, and `workers` sends it over a `connection` to a
        process that `launcher` started.
"""

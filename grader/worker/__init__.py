"""The student's side of the wire. Nothing here may import a check, a solution or the course.

Birth:    `nursery` forks a worker and `sandbox` confines it; off Linux, `spawned` starts one.
Life:     `serve` takes a `program`, `loader` runs it, and `calls` answers under `conditions`.
Between:  `wire` is the only way in or out.
"""

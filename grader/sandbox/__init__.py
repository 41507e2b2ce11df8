"""Start, confine and stop worker processes.

On Linux:   `fork_launcher` asks the `fork_server` for a worker, and `confine` locks it in, with
            `landlock`, `seccomp` and the calls in `linux`.
Elsewhere:  `spawn_launcher` starts a `spawned_worker` from nothing.
Both:       `launcher` says what they have in common; `scratch` is a worker's own folder.
"""

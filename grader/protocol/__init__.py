"""What a judge and a worker agree on. Only plain data crosses between them.

Bytes:    `wire` frames the typed `messages`. The first one carries the student's `program`.
Values:   `values` writes what cannot change. The rest is `shared`: each side has a copy, and the
          copies are brought in step with every message. The kinds are `containers`, `arrays`,
          `generators` and `objects`, which the other side sees as `mirrors`. `sizes` refuses a
          value that is too vast.
Calls:    each side has an `endpoint`, which makes and serves calls. It carries `gradients` and
          `exceptions` across; an error may come with its `scene`. `lending` says what student
          code may do with a check's objects.
Stubs:    `stubs` tells an untouched one from a started answer.
"""

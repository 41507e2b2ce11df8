"""Work that was given with --student in the place of what was handed in.

The download does not have it, so the results folder keeps a copy for the class's later runs.
"""

from contextlib import suppress
from pathlib import Path

from grader.classroom.download import Download, Work
from grader.errors import Unreadable
from grader.files import write_atomically
from grader.intake import take_snapshot
from grader.results import Scores

FOLDER = "sent-later"


def keep_copy(work: Work, out: Path) -> None:
    """From now on the work is its copy. Work in which nothing can be read is not kept."""
    with suppress(Unreadable):
        snapshot = take_snapshot(work.sources)
        name = f"{FOLDER}/{snapshot.digest[:12]}"
        for path, content in snapshot.files.items():
            write_atomically(out / name / path, content)
        if snapshot.files:
            _use_copy(work, name, out)


def use_copies(download: Download, previous: Scores, out: Path) -> None:
    """Put the copies that the last run graded in the place of the download's work."""
    works = {work.student: work for work in download.works}
    for earlier in previous.submissions:
        is_ours = Path(earlier.sent_later).parent == Path(FOLDER)
        if not is_ours or not (out / earlier.sent_later).is_dir():
            continue
        if earlier.student not in works:
            # A download that has none of the last run's students is another class's.
            if works.keys().isdisjoint(result.student for result in previous.submissions):
                continue
            works[earlier.student] = Work.of(earlier)
            download.works.append(works[earlier.student])
        _use_copy(works[earlier.student], earlier.sent_later, out)


def _use_copy(work: Work, name: str, out: Path) -> None:
    work.sources, work.sent_later = {"": out / name}, name
    work.flags = [
        f"Graded on the work that was given with --student. To go back to the download's, "
        f"remove {name} from the results."
    ]

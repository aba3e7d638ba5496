"""What the labelled recordings themselves hold."""

import functools
from collections.abc import Sequence
from pathlib import Path

from fallwatch.capture.files import Contents, probe
from fallwatch.errors import InputError
from fallwatch_export.corpus.cache import file_digest
from fallwatch_export.corpus.labels import Clip

FINGERPRINT_DIGITS = 16
# A header's duration can be an estimate, so only a label well past it is refused.
DURATION_MARGIN = 1.1


def fingerprint(clip: Clip) -> str:
    """Identifies a recording under any name."""
    return file_digest(clip.path)[:FINGERPRINT_DIGITS]


def check_recordings(clips: Sequence[Clip]) -> dict[Clip, Contents]:
    """Finds a file that is no recording, or times in the wrong unit, before the long work."""
    contents = {clip: _probe(clip.path, fingerprint(clip)) for clip in clips}
    for clip, held in contents.items():
        for span in clip.spans:
            if held.seconds and span.start and span.start > DURATION_MARGIN * held.seconds:
                raise InputError(
                    f"{clip.source}: {span.label!r} starts at {span.start:g} s,"
                    f" but {clip.path.name} lasts {held.seconds:.1f} s"
                )
    return contents


@functools.cache
def _probe(path: Path, _unless_changed: str) -> Contents:
    return probe(path)

"""Which clips are tested together, and which may train the model that they test."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from fallwatch.errors import InputError
from fallwatch_export.corpus.labels import BY_FILE, Clip
from fallwatch_export.corpus.recordings import fingerprint


class Group(NamedTuple):
    labels: str  # the label file; empty for a split by file, which spans label files
    name: str

    def __str__(self) -> str:
        path = Path(self.labels)
        owner = path.absolute().parent.name if path.stem == "labels" else path.stem
        return f"{owner}:{self.name}" if owner else self.name


class Fold(NamedTuple):
    group: Group
    train: list[Clip]
    test: list[Clip]


def group_of(clip: Clip) -> Group:
    return Group("" if clip.group.startswith(BY_FILE) else str(clip.source), clip.group)


def select(clips: Sequence[Clip], wanted: Sequence[str]) -> list[Clip]:
    """The clips that any of `wanted` names: a label file, or a pattern for a group."""
    chosen: set[Clip] = set()
    for pattern in wanted:
        sources = {
            s for s in {clip.source for clip in clips} if s.resolve() == Path(pattern).resolve()
        }
        groups = {group for group in set(map(group_of, clips)) if _names(pattern, group)}
        if not sources and not groups:
            known = ", ".join(sorted({str(group_of(clip)) for clip in clips}))
            raise InputError(f"--test {pattern}: not one of the label files or groups: {known}")
        chosen.update(clip for clip in clips if clip.source in sources or group_of(clip) in groups)
    return [clip for clip in clips if clip in chosen or not wanted]


def folds(clips: Sequence[Clip], tested: Sequence[Clip]) -> Iterator[Fold]:
    """Leaves out each group of `tested` in turn, with any copy of its recordings elsewhere."""
    for group in sorted(set(map(group_of, tested))):
        left_out = {fingerprint(clip) for clip in clips if group_of(clip) == group}
        train = [clip for clip in clips if fingerprint(clip) not in left_out]
        if not train:
            raise InputError(
                f"{tested[0].source}: leaving out {group} leaves nothing to train on;"
                " give more groups, or use --by-file"
            )
        yield Fold(group, train, [clip for clip in tested if group_of(clip) == group])


def _names(pattern: str, group: Group) -> bool:
    return any(fnmatchcase(name.lower(), pattern.lower()) for name in (group.name, str(group)))

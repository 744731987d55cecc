"""Finding keys in a table's segments, and making and merging the key files that this needs."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeAlias

from .arrays import Integers
from .key_files import DamagedKeysError, KeyFile, KeyFolder
from .keys import KeyDefinition, Keys
from .segment import Segment

_FAN_IN_BITS = 2
"""Four files of about one size become one. So a table of n rows has about log n of them."""

Found: TypeAlias = dict[Segment, tuple[Integers, Integers]]
"""For each equal code: the key's position among those wanted, and the row's in the segment."""
_Files: TypeAlias = dict[KeyFile, dict[str, Segment]]


def search(segments: Sequence[Segment], definition: KeyDefinition, wanted: Keys) -> Found:
    """Damaged key files are built again, but not for ever if the new ones are damaged too."""
    for _ in segments:
        with suppress(DamagedKeysError):
            return _search(segments, definition, wanted)
    return _search(segments, definition, wanted)


def _search(segments: Sequence[Segment], definition: KeyDefinition, wanted: Keys) -> Found:
    found: Found = {}
    filed: list[Segment] = []
    for segment in segments:
        if not (folder := segment.key_folder):
            found[segment] = segment.candidates(definition, wanted)
        elif _file_of(segment, definition):
            filed.append(segment)
        elif not segment.rules_out(definition, wanted):
            if _build(segment, segments, definition, folder):
                filed.append(segment)
            else:
                found[segment] = segment.candidates(definition, wanted)
    for file, members in _by_file(filed, definition).items():
        for name, which, positions in file.find(wanted.index):
            if segment := members.get(name):
                found[segment] = which, positions
    return found


def unindexed_rows(segments: Sequence[Segment], definition: KeyDefinition) -> int:
    return sum(each.row_count for each in segments if _lacks_index(each, definition))


def build_indexes(
    segments: Sequence[Segment], definition: KeyDefinition, is_stopped: Callable[[], bool]
) -> None:
    """Make now what a search would have to."""
    for each in segments:
        if each.key_folder and _lacks_index(each, definition) and not is_stopped():
            _build(each, segments, definition, each.key_folder)


def _file_of(segment: Segment, definition: KeyDefinition) -> KeyFile | None:
    file = segment.key_files.get(definition.name)
    return None if file is None or file.is_damaged else file


def _lacks_index(segment: Segment, definition: KeyDefinition) -> bool:
    is_due = segment.key_folder is not None and not _file_of(segment, definition)
    return is_due and not segment.kept_index(definition.identity)


def _build(
    segment: Segment, segments: Sequence[Segment], definition: KeyDefinition, folder: KeyFolder
) -> bool:
    """Whether the segment has a key file now."""
    with folder.building:
        is_filed = _file_keys(segment, definition, folder)
        _merge_files(segments, definition, folder)
    return is_filed


def _by_file(segments: Sequence[Segment], definition: KeyDefinition) -> _Files:
    """A file may also cover segments that were compacted away, or that others have added."""
    files: _Files = defaultdict(dict)
    for segment in segments:
        if segment.key_files and (file := segment.key_files.get(definition.name)):
            files[file][segment.name] = segment
    return files


def _file_keys(segment: Segment, definition: KeyDefinition, folder: KeyFolder) -> bool:
    """False if the disk has no room. The index is then in the cache, so that reads go on."""
    identity = definition.identity
    if _file_of(segment, definition):
        return True
    if segment.kept_index(identity):
        return False
    index = segment.index_keys(definition)
    try:
        segment.key_files[definition.name] = KeyFile.written(
            folder, definition.name, [segment.name], [index]
        )
    except OSError:
        segment.keep_index(identity, index)
        return False
    return True


def _merge_files(segments: Sequence[Segment], definition: KeyDefinition, folder: KeyFolder) -> None:
    with suppress(OSError, DamagedKeysError):  # Files that are not merged give the same answers.
        sound = [each for each in segments if _file_of(each, definition)]
        while peers := _peers(_by_file(sound, definition)):
            merged = KeyFile.merged(folder, {file: list(names) for file, names in peers.items()})
            for members in peers.values():
                for segment in members.values():
                    segment.key_files[definition.name] = merged


def _peers(files: _Files) -> _Files | None:
    """Enough files of one order of size to merge, or none."""
    tiers: defaultdict[int, _Files] = defaultdict(dict)
    for file, members in files.items():
        rows = sum(each.row_count for each in members.values())
        tiers[rows.bit_length() // _FAN_IN_BITS][file] = members
    return next((each for each in tiers.values() if len(each) >= 1 << _FAN_IN_BITS), None)

"""Writes and reads a backup one record at a time, so that its size does not matter."""

import json
import struct
from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import IO, NamedTuple

from palmlock.device.base.errors import PalmlockError
from palmlock.device.base.sample import Sample, as_parts, from_parts
from palmlock.device.people.backup_format import HEADER_BYTES, VERSION, Header
from palmlock.device.people.person import Person
from palmlock.device.people.registry import Registry
from palmlock.device.store.cipher import BrokenSealError, Cipher
from palmlock.device.store.history import Logged

MAX_RECORD_BYTES = 32 << 20
_LENGTH = struct.Struct("<I")
_ABOUT, _PERSON, _EVENTS, _END = b"about", b"person", b"events", b"end"
_EVENTS_PER_RECORD = 500
_DAMAGED = "The backup is damaged. Copy it again, or use an earlier one."

Place = Sequence[int]
"""The offset and the length of a palm's record."""
Record = Sequence[bytes]
"""Its kind, and then its parts."""


class Saved(NamedTuple):
    person: Person
    places: dict[int, Place]


def write_backup(
    file: IO[bytes],
    key: bytes,
    salt: bytes,
    registry: Registry,
    made: str,
    progress: Callable[[float], None],
    events: Iterable[Logged] = (),
) -> tuple[int, int]:
    """Returns the numbers of people and of palms."""
    registry.check_loaded()
    cipher, counts = Cipher(key), [0, 0]
    file.write(bytes(HEADER_BYTES))
    # Each palm's record ends where the next starts. Ten thousand places take 160 KB in this form.
    palm_ids, starts = array("Q", registry.roster.palm_ids()), array("Q", [file.tell()])
    for done, palm_id in enumerate(palm_ids):
        progress(done / len(palm_ids))
        if samples := registry.samples(palm_id):
            file.write(cipher.seal(as_parts(samples), f"palm {palm_id}"))
        starts.append(file.tell())

    def place_of(palm_id: int) -> Place | None:
        index = bisect_left(palm_ids, palm_id)
        is_saved = palm_id in palm_ids[index : index + 1] and starts[index + 1] > starts[index]
        return (starts[index], starts[index + 1] - starts[index]) if is_saved else None

    def people() -> Iterator[Record]:
        # They come last, so that whoever was removed or disabled meanwhile is so in the backup too.
        for found in registry.roster.people():
            person = found.changed(palms=[palm for palm in found.palms if place_of(palm.id)])
            counts[:] = counts[0] + 1, counts[1] + len(person.palms)
            yield (
                _PERSON,
                person.record(),
                json.dumps([place_of(palm.id) for palm in person.palms]).encode(),
            )

    offset, code_version = file.tell(), registry.matcher.code_version
    about = json.dumps({"made": made, "code_version": code_version, "people": registry.roster.counts[0]})
    for number, record in enumerate(
        chain([(_ABOUT, about.encode())], people(), _log_records(events), [(_END,)])
    ):
        sealed = cipher.seal(record, f"record {number}")
        file.write(_LENGTH.pack(len(sealed)) + sealed)
    total_bytes = file.tell()
    file.seek(0)
    file.write(Header(VERSION, salt, offset, total_bytes).pack())
    file.flush()
    return counts[0], counts[1]


def _log_records(events: Iterable[Logged]) -> Iterator[Record]:
    remaining = iter(events)
    while batch := list(islice(remaining, _EVENTS_PER_RECORD)):
        yield _EVENTS, json.dumps(batch).encode()


class BackupReader:
    def __init__(self, file: IO[bytes], key: bytes) -> None:
        self._file, self._cipher, self._header = file, Cipher(key), Header.read(file)
        try:
            about = json.loads(next(self._records())[1])
        except BrokenSealError as error:
            raise PalmlockError("The passphrase is wrong, or the backup is damaged.") from error
        self.made: str = about["made"]
        self.code_version: str = about["code_version"]
        self.people_count: int = about["people"]

    def people(self) -> Iterator[Saved]:
        for record, places in self._of_kind(_PERSON):
            person = Person.from_record(record)
            yield Saved(
                person, dict(zip((palm.id for palm in person.palms), json.loads(places), strict=True))
            )

    def events(self) -> Iterator[Logged]:
        for (batch,) in self._of_kind(_EVENTS):
            yield from map(Logged._make, json.loads(batch))

    def _of_kind(self, kind: bytes) -> Iterator[Sequence[bytes]]:
        """Yields the parts of each record of that kind."""
        try:
            yield from (record[1:] for record in self._records() if record[0] == kind)
        except BrokenSealError as error:
            raise PalmlockError(_DAMAGED) from error

    def samples(self, saved: Saved, palm_id: int) -> list[Sample]:
        offset, length = saved.places[palm_id]
        try:
            parts = self._read(offset, length, f"palm {palm_id}")
        except BrokenSealError as error:
            raise PalmlockError(_DAMAGED) from error
        return from_parts(parts)

    def _records(self) -> Iterator[Record]:
        """Each is sealed with its number and the last says so, so none can be dropped or moved."""
        if self._header.version == 1:
            yield from self._records_of_format_1()
            return
        offset, number = self._header.contents_offset, 0
        while offset + _LENGTH.size <= self._header.total_bytes:
            self._file.seek(offset)
            (length,) = _LENGTH.unpack(self._file.read(_LENGTH.size))
            record = self._read(offset + _LENGTH.size, length, f"record {number}")
            if record[0] == _END:
                return
            yield record
            offset, number = offset + _LENGTH.size + length, number + 1
        raise BrokenSealError

    def _records_of_format_1(self) -> Iterator[Record]:
        """Format 1 had one record for all the people and the places of all their palms."""
        offset = self._header.contents_offset
        contents, *people = self._read(offset, self._header.total_bytes - offset, "contents")
        about = json.loads(contents)
        places = about.pop("places")
        yield _ABOUT, json.dumps({**about, "people": len(people)}).encode()
        for record in people:
            own_places = [places[str(palm["id"])] for palm in json.loads(record)["palms"]]
            yield _PERSON, record, json.dumps(own_places).encode()

    def _read(self, offset: int, length: int, label: str) -> list[bytes]:
        if not 0 < length <= MAX_RECORD_BYTES or offset + length > self._header.total_bytes:
            raise BrokenSealError
        self._file.seek(offset)
        return self._cipher.open(self._file.read(length), label)

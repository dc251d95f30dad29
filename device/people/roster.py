"""The people in memory, found by uid, palm, name, employee number or card."""

import difflib
import re
import zlib
from collections.abc import Iterator

from palmlock.device.base.errors import PalmlockError
from palmlock.device.base.text import name_key, printable, quoted
from palmlock.device.people.person import SHORT_ID_LENGTH, Person, number_key
from palmlock.device.store.people_index import Key, Keys, PeopleIndex

_SHORT_ID = re.compile(f"[0-9a-f]{{{SHORT_ID_LENGTH}}}")
_MOST_NAMED = 10
# One record is too short to compress by itself. Given the text that most of them hold, it halves.
_USUAL_TEXT = (
    b'"valid_until":"20","card":,"groups":["],"history":{"stamps":[0,0,0,0],"disablings":"dropped":[]}'
    b'"right","left","consent":"declared with --yes confirmed at the terminal (recorded by )"}]'
    b'{"uid":"","name":"","number":"","palms":[{"id":,"enrolled":"2027-01-01T00:00:00.000Z","hand":'
)
_WINDOW_BITS = -10
"""A window of 1 kB. The sign leaves out the header."""


def _packed(person: Person) -> bytes:
    packer = zlib.compressobj(wbits=_WINDOW_BITS, memLevel=1, zdict=_USUAL_TEXT)
    return packer.compress(person.record()) + packer.flush()


def _unpacked(packed: bytes) -> Person:
    return Person.from_record(zlib.decompressobj(_WINDOW_BITS, _USUAL_TEXT).decompress(packed))


class Roster:
    """Any thread may use it. Only uids are unique: doors that were apart can give out one card twice."""

    def __init__(self) -> None:
        self.counts = (0, 0)
        """How many people and how many palms there are."""
        self._index = PeopleIndex()

    def put(self, person: Person) -> None:
        keys = Keys(
            bytes.fromhex(person.uid),
            name_key(person.name),
            person.number and number_key(person.number),
            None if person.card is None else str(person.card),
        )
        record = _packed(person)
        with self._index.lock:
            people, palms = self._without(person.uid)
            self._index.add(keys, person.palm_ids, record)
            self.counts = (people + 1, palms + len(person.palms))

    def drop(self, uid: str) -> None:
        with self._index.lock:
            self.counts = self._without(uid)

    def people(self) -> Iterator[Person]:
        """Yields everybody in the order of their names, holding only a few at a time."""
        return map(_unpacked, self._index.records())

    def palm_ids(self) -> list[int]:
        return self._index.palm_ids()

    def with_uid(self, uid: str) -> Person | None:
        return next(iter(self._where("uid", bytes.fromhex(uid))), None)

    def uids_from(self, prefix: str) -> list[str]:
        """Returns the uids that start with these hexadecimal digits."""
        ends = (bytes.fromhex(prefix.ljust(32, digit)) for digit in "0f")
        return [uid.hex() for uid in self._index.uids_between(*ends)]

    def with_palm(self, palm_id: int) -> Person | None:
        return next(map(_unpacked, self._index.with_palm(palm_id)), None)

    def with_name(self, name: str) -> list[Person]:
        return self._where("name_key", name_key(name))

    def with_number(self, number: str) -> list[Person]:
        return self._where("number_key", number_key(number))

    def with_card(self, card: int) -> list[Person]:
        return self._where("card", str(card))

    def matching(self, who: str) -> list[Person]:
        """Returns everybody whose name, employee number or short id this is."""
        by_id = filter(None, map(self.with_uid, self.uids_from(who) if _SHORT_ID.fullmatch(who) else ()))
        return list(
            {found.uid: found for found in (*self.with_name(who), *self.with_number(who), *by_id)}.values()
        )

    def named(self, who: str) -> Person:
        """Returns the one person whom a technician means, or raises `PalmlockError`."""
        found = self.matching(who)
        if len(found) == 1:
            return found[0]
        if found:
            choices = "".join(f"\n  {p.short_id}  {printable(p.label)}" for p in found[:_MOST_NAMED])
            raise PalmlockError(
                f"{quoted(who)} fits {len(found)} people. Give the employee number, or the id:{choices}"
            )
        names = self._index.name_keys()
        nearest = [
            p for key in difflib.get_close_matches(name_key(who), names, n=1) for p in self.with_name(key)
        ]
        hint = f"Did you mean {quoted(nearest[0].name)}?" if nearest else "See `palmlock users`."
        raise PalmlockError(f"Nobody is enrolled as {quoted(who)}. {hint}")

    def clash(self, person: Person) -> str | None:
        """Says why somebody else stands in this person's way. An employee number tells namesakes apart."""
        if person.number is None:
            rivals = [other for other in self.with_name(person.name) if other.number is None]
            reason = "another person is enrolled as"
        else:
            rivals, reason = self.with_number(person.number), f"number {printable(person.number)} belongs to"
        holders = [] if person.card is None else self.with_card(person.card)
        for others, why in ((rivals, reason), (holders, f"card {person.card} belongs to")):
            for other in others:
                if other.uid != person.uid:
                    return f"{why} {quoted(other.name)}"
        return None

    def sharing(self, column: Key) -> list[list[Person]]:
        """Returns each set of people who have the same `number_key` or the same `card`."""
        return [self._where(column, value) for value in self._index.shared_values(column)]

    def _without(self, uid: str) -> tuple[int, int]:
        """Deletes a person's rows, and returns the counts that are left."""
        people, palms = self.counts
        if (held := self.with_uid(uid)) is None:
            return people, palms
        self._index.delete(bytes.fromhex(uid), held.palm_ids)
        return people - 1, palms - len(held.palms)

    def _where(self, key: Key, value: object) -> list[Person]:
        return list(map(_unpacked, self._index.with_key(key, value)))

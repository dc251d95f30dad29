"""An in-memory index of people's records, so that looking somebody up never waits for the disk."""

import sqlite3
import threading
from collections.abc import Collection, Iterator
from typing import Any, Literal, NamedTuple

# Ten thousand people take about 2 MB in these tables, and four times that as Python objects.
_SCHEMA = """
PRAGMA temp_store = MEMORY;
CREATE TABLE people (
    row INTEGER PRIMARY KEY, uid BLOB UNIQUE, name_key TEXT, number_key TEXT, card TEXT, record BLOB
);
CREATE INDEX by_name ON people (name_key);
CREATE INDEX by_number ON people (number_key) WHERE number_key IS NOT NULL;
CREATE INDEX by_card ON people (card) WHERE card IS NOT NULL;
CREATE TABLE palms (id INTEGER PRIMARY KEY, owner INTEGER);
"""
_RECORDS_PER_READ = 100

Key = Literal["uid", "name_key", "number_key", "card"]


class Keys(NamedTuple):
    uid: bytes
    name_key: str
    number_key: str | None
    card: str | None
    """It is text because SQLite's integers have only 63 bits."""


class PeopleIndex:
    """Any thread may read it. Hold `lock` to make several changes appear as one."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self._tables = sqlite3.connect(":memory:", check_same_thread=False, isolation_level=None)
        self._tables.executescript(_SCHEMA)

    def add(self, keys: Keys, palm_ids: Collection[int], record: bytes) -> None:
        with self.lock:
            added = self._tables.execute("INSERT INTO people VALUES (NULL, ?, ?, ?, ?, ?)", (*keys, record))
            owned = [(palm_id, added.lastrowid) for palm_id in palm_ids]
            self._tables.executemany("REPLACE INTO palms VALUES (?, ?)", owned)

    def delete(self, uid: bytes, palm_ids: Collection[int]) -> None:
        with self.lock:
            self._tables.executemany("DELETE FROM palms WHERE id = ?", [[palm_id] for palm_id in palm_ids])
            self._tables.execute("DELETE FROM people WHERE uid = ?", [uid])

    def records(self) -> Iterator[bytes]:
        """Yields every record in the order of the names, holding only a few at a time."""
        query = (
            "SELECT name_key, row, record FROM people WHERE (name_key, row) > (?, ?) ORDER BY 1, 2 LIMIT ?"
        )
        rows = self._rows(query, "", 0, _RECORDS_PER_READ)
        while rows:
            yield from (record for _, _, record in rows)
            rows = self._rows(query, *rows[-1][:2], _RECORDS_PER_READ)

    def with_key(self, key: Key, value: object) -> list[bytes]:
        return self._column(f"SELECT record FROM people WHERE {key} = ? ORDER BY row", value)

    def with_palm(self, palm_id: int) -> list[bytes]:
        query = "SELECT record FROM people WHERE row = (SELECT owner FROM palms WHERE id = ?)"
        return self._column(query, palm_id)

    def palm_ids(self) -> list[int]:
        return self._column("SELECT id FROM palms ORDER BY id")

    def name_keys(self) -> list[str]:
        return self._column("SELECT name_key FROM people")

    def uids_between(self, first: bytes, last: bytes) -> list[bytes]:
        return self._column("SELECT uid FROM people WHERE uid BETWEEN ? AND ?", first, last)

    def shared_values(self, key: Key) -> list[str]:
        return self._column(
            f"SELECT {key} FROM people WHERE {key} IS NOT NULL GROUP BY 1 HAVING count(*) > 1"
        )

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self.lock:
            return self._tables.execute(query, values).fetchall()

    def _column(self, query: str, *values: object) -> list[Any]:
        with self.lock:
            return [value for (value,) in self._tables.execute(query, values)]

"""The palms on the server, kept so that a removed one cannot be recovered even with the site's key.

Each palm is sealed with a key of its own, and both are written once and erased in place. A cluster also
copies all that it stores into replication logs, which no client can erase, so it keeps the keys in memory.
A palm's key is derived from the palm itself, so any door that holds the palm can supply the key again.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from palmlock.device.base.sample import Sample, as_parts, from_parts
from palmlock.device.links.site.sealing import SiteKey
from palmlock.device.links.site.server import Extent, Server
from palmlock.device.store.cipher import Cipher


class Stock(NamedTuple):
    """The ids of one person's palms of which the server has the sealed scans, and of which it has the key."""

    scans: set[int]
    keys: set[int]


def person_key(uid: str) -> str:
    """The uid's first digit is a level of its own, so that a bucket can be listed in sixteenths."""
    return f"{uid[0]}.{uid}"


class Shelf:
    def __init__(self, server: Server, site_key: SiteKey) -> None:
        self._site_key = site_key
        self._scans = server.bucket("palms")
        self._keys = server.bucket("keys", off_the_disk_in_a_cluster=True)

    def extents(self) -> tuple[Extent, Extent]:
        return self._scans.extent(), self._keys.extent()

    def stock(self, prefix: str) -> defaultdict[str, Stock]:
        """Returns what the server has under the start of a key, by uid."""
        found: defaultdict[str, Stock] = defaultdict(lambda: Stock(set(), set()))
        for index, bucket in enumerate((self._scans, self._keys)):
            for key in bucket.revision_counts(f"{prefix}.>"):
                uid, _, palm_id = key.partition(".")[2].partition(".")
                if palm_id.isdecimal():
                    found[uid][index].add(int(palm_id))
        return found

    def put(
        self, uid: str, palm_id: int, samples: Sequence[Sample], code_version: str, has_scans: bool = False
    ) -> None:
        """Whatever is there already stays."""
        key = _key_of(uid, palm_id)
        palm_key = self._site_key.derive(f"palm {palm_id}", (sample.roi for sample in samples))
        if not has_scans:
            self._scans.write(key, Cipher(palm_key).seal([code_version.encode(), *as_parts(samples)], key))
        self._keys.write(key, self._site_key.seal(palm_key, key))

    def get(self, uid: str, palm_id: int) -> tuple[list[Sample], str] | None:
        """Returns the scans and the version of their templates, or None if the server lacks them.

        Raises `BrokenSealError`.
        """
        key = _key_of(uid, palm_id)
        if (palm_key := self._keys.get(key)) is None or (scans := self._scans.get(key)) is None:
            return None
        version, *parts = Cipher(self._site_key.open(palm_key.value, key)).open(scans.value, key)
        return from_parts(parts), version.decode()

    def erase(self, uid: str, palm_ids: Collection[int]) -> None:
        for palm_id in palm_ids:
            self._keys.erase(_key_of(uid, palm_id))
            self._scans.erase(_key_of(uid, palm_id))


def _key_of(uid: str, palm_id: int) -> str:
    return f"{person_key(uid)}.{palm_id}"

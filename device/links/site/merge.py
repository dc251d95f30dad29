"""Merges two doors' copies of a person. The result is the same in any order, and however often it is made."""

from collections.abc import Callable
from datetime import date
from typing import Any

from msgspec.structs import replace

from palmlock.device.base.models import Model
from palmlock.device.people.person import MAX_PALMS, TERMS, History, Palm, Person


class Removal(Model):
    """All that is left of a removed person. It is final: whoever comes back does so under a new uid."""

    forget: bool = False
    """Their name is to be taken out of each door's log too."""


Copy = Person | Removal | None

# Stamps are equal when doors were filled from one backup and edited apart. The narrower access then wins.
_STRICTNESS: dict[str, Callable[[Any], Any]] = {
    "valid_from": lambda day: day or date.min,
    "valid_until": lambda day: date.max - (day or date.max),
    "groups": lambda groups: -len(groups),
}


def merged(ours: Copy, theirs: Copy) -> Copy:
    removals = [copy for copy in (ours, theirs) if isinstance(copy, Removal)]
    if removals:
        return Removal(any(removal.forget for removal in removals))
    if isinstance(ours, Person) and isinstance(theirs, Person) and ours != theirs:
        return _merged_people(ours, theirs)
    return ours or theirs


def _merged_people(ours: Person, theirs: Person) -> Person:
    pasts = ours.past, theirs.past
    terms, stamps = {}, []
    for index, term in enumerate(TERMS):
        offers = [
            (past.stamps[index], getattr(p, term)) for p, past in zip((ours, theirs), pasts, strict=True)
        ]
        strictness = _STRICTNESS.get(term, bool)
        stamp, terms[term] = max(offers, key=lambda offer: (offer[0], strictness(offer[1]), repr(offer[1])))
        stamps.append(stamp)
    dropped = {*pasts[0].dropped, *pasts[1].dropped}
    palms = _merged_palms([palm for palm in (*ours.palms, *theirs.palms) if palm.id not in dropped])
    history = History(
        stamps=tuple(stamps),
        disablings=pasts[0].disablings.merged(pasts[1].disablings),
        dropped=tuple(sorted(dropped | {palm.id for palm in palms[MAX_PALMS:]})),
    )
    return ours.with_history(history, **terms, palms=palms[:MAX_PALMS])


def _merged_palms(palms: list[Palm]) -> list[Palm]:
    """Returns each palm once, the oldest first, with all that either door knows of it."""
    by_id: dict[int, Palm] = {}
    for palm in palms:
        other = by_id.get(palm.id, palm)
        known: dict[str, Any] = {
            fact: max(filter(None, (getattr(palm, fact), getattr(other, fact))), default=None)
            for fact in ("hand", "consent", "twin")
        }
        by_id[palm.id] = replace(palm, duress=palm.duress or other.duress, **known)
    return sorted(by_id.values(), key=lambda palm: (palm.enrolled, palm.id))

"""Merges a backup into this door. It adds people and palms, and widens nobody's access unless told to."""

import io
import secrets
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from msgspec import json, structs

from palmlock.device.base.codes import Event
from palmlock.device.base.entries import Entry
from palmlock.device.base.sample import Sample
from palmlock.device.base.text import name_key, quoted
from palmlock.device.people.backup import BackupReader, Saved
from palmlock.device.people.person import MAX_PALMS, TERMS, Palm, Person, number_key
from palmlock.device.people.registry import Registry
from palmlock.device.people.writer import Change

Action = Literal["add", "update", "keep", "skip"]

# Eight palms take under 2 MB, and share the cost of the syncs.
_PALMS_PER_COMMIT = 8
_TERM_NAMES = {"valid_from": "first day", "valid_until": "last day", "number": "employee number"}


class Step(NamedTuple):
    """What happens to one person of the backup."""

    name: str
    action: Action
    remarks: tuple[str, ...] = ()

    @property
    def changes(self) -> bool:
        return self.action in ("add", "update")


class Steps:
    """Holds steps as lines of JSON. As objects, ten thousand would leave the daemon megabytes larger."""

    def __init__(self, steps: Iterable[Step] = ()) -> None:
        self.count, self._lines = 0, bytearray()
        for step in steps:
            self.append(step)

    def append(self, step: Step) -> None:
        self._lines += json.encode(step) + b"\n"
        self.count += 1

    def __iter__(self) -> Iterator[Step]:
        return (json.decode(line, type=Step) for line in io.BytesIO(self._lines))


@dataclass(frozen=True)
class Revival:
    """Whom the technician wants back, although this door has removed or disabled them."""

    everybody: bool = False
    named: tuple[str, ...] = ()

    def names_fitting(self, person: Person) -> set[str]:
        def fits(who: str) -> bool:
            by_number = person.number is not None and number_key(who) == number_key(person.number)
            return by_number or name_key(who) in (name_key(person.name), person.short_id)

        return set(filter(fits, self.named))


@dataclass
class _Plan:
    before: Person | None
    known: Person | None
    """The person as this door has them, or last had them before they were lost."""
    twins: dict[int, int]
    """The id on this door of each of their palms in the backup that is enrolled here."""
    revive: bool
    after: Person | None = None
    remarks: list[str] = field(default_factory=list)
    new_palms: dict[int, list[Sample]] = field(default_factory=dict)
    others: dict[str, Person] = field(default_factory=dict)
    """Other people here whose palm the backup knows as a duress palm."""

    def step(self, name: str) -> Step:
        action: Action = "skip" if self.after is None else "add" if self.before is None else "keep"
        if self.others or (action == "keep" and self.after != self.before):
            action = "add" if action == "add" else "update"
        return Step(self.after.name if self.after else name, action, tuple(self.remarks))


class Restorer:
    def __init__(self, backup: BackupReader, registry: Registry, revival: Revival) -> None:
        self.unmatched = set(revival.named)
        """The names to revive that fit nobody who has been planned so far."""
        self.adds_time_limits = False
        self._backup, self._registry, self._roster, self._revival = backup, registry, registry.roster, revival
        self._anyone_enrolled = bool(registry.roster.counts[1])
        self._in_backup: set[int] = set()

    def preview(self, progress: Callable[[float], None]) -> Steps:
        """Reads every palm that it would add, so a damaged backup fails before anything has changed."""
        return Steps(self._plan(saved).step(saved.person.name) for saved in self._people(progress))

    def only_here(self) -> list[str]:
        """After the preview, returns the people of this door whom the backup does not have."""
        return [person.label for person in self._roster.people() if hash(person.uid) not in self._in_backup]

    def apply(self, previewed: Iterable[Step], progress: Callable[[float], None]) -> Steps:
        """Returns what was done. Somebody for whom that would now differ from the preview is left alone."""
        done = Steps()
        waiting = zip(self._people(progress), previewed, strict=True)
        while True:
            with self._registry.lock:
                before = done.count
                self._registry.save_all(self._next_changes(waiting, done))
            if done.count == before:
                return done

    def _next_changes(self, waiting: Iterator[tuple[Saved, Step]], done: Steps) -> list[Change]:
        """Plans people until there is enough to commit, or until one changes what the next must see."""
        changes: list[Change] = []
        for saved, shown in waiting:
            plan = self._plan(saved) if shown.changes else None
            if plan and plan.step(saved.person.name) != shown:
                done.append(Step(shown.name, "skip", ("changed since the preview; restore again",)))
                continue
            done.append(shown)
            if plan is None:
                continue
            for person in (plan.after, *plan.others.values()):
                if person:
                    new_palms = plan.new_palms if person is plan.after else {}
                    changes.append(
                        Change(person, Entry(Event.RESTORED, person.name, shown.action), new_palms)
                    )
            is_full = max(len(changes), sum(len(change.new_palms) for change in changes)) >= _PALMS_PER_COMMIT
            if is_full or shown.action == "update" or plan.others:
                break
        return changes

    def _people(self, progress: Callable[[float], None]) -> Iterator[Saved]:
        for done, saved in enumerate(self._backup.people()):
            progress(done / max(self._backup.people_count, done + 1))
            yield saved

    def _plan(self, saved: Saved) -> _Plan:
        copy = saved.person
        here = self._roster.with_uid(copy.uid)
        twins = self._twins(saved, here)
        here = here or self._namesake_with_the_palm(copy, twins)
        self._in_backup.add(hash((here or copy).uid))
        named = self._revival.names_fitting(copy) | self._revival.names_fitting(here or copy)
        self.unmatched -= named
        # The ledger has the terms of somebody whom damage has taken from this door.
        known = here or self._registry.standings.recorded(copy)
        plan = _Plan(here, known, twins, revive=self._revival.everybody or bool(named))
        person = here or self._newcomer(copy, plan)
        if person is None:
            return plan
        if differing := _differences(person, copy, twins):
            plan.remarks.append(f"differs from the backup in {differing}, and stays as on this door")
        person = self._with_palms(saved, person, plan)
        person = person.changed(enabled=self._is_enabled(copy, person, plan))
        if here or person.palms or not copy.palms:
            plan.after = person
            self.adds_time_limits |= here is None and person.is_time_limited
        return plan

    def _newcomer(self, copy: Person, plan: _Plan) -> Person | None:
        """Returns somebody who is not on this door as they would be added, or None if they may not be."""
        person, removal = (plan.known or copy).changed(palms=()), None
        if self._registry.standings.is_removed(copy.uid):
            removal = "removed on this door"
        elif plan.known is None and self._registry.standings.may_be_a_leaver(copy):
            removal = "somebody of this name was removed on this door"
        if removal and not plan.revive:
            plan.remarks.append(f"{removal}; --revive or --revive-only brings them back")
            return None
        if removal:
            person = person.changed(uid=secrets.token_hex(16))  # on a site, a removed uid is final
        clash = self._roster.clash(person)
        plan.remarks += [clash] if clash else ["revived"] if removal else []
        return None if clash else person

    def _is_enabled(self, copy: Person, person: Person, plan: _Plan) -> bool:
        is_marked = plan.known is None and self._registry.standings.was_disabled_in_format_1(copy.uid)
        if not copy.enabled:
            plan.remarks.append("disabled in the backup")
        elif is_marked or not person.enabled:
            plan.remarks.append("enabled again" if plan.revive else "stays disabled; --revive enables them")
            return plan.revive
        return copy.enabled

    def _twins(self, saved: Saved, here: Person | None) -> dict[int, int]:
        twins = {}
        for palm_id in saved.person.palm_ids:
            if here and palm_id in here.palm_ids:
                twins[palm_id] = palm_id
            elif self._anyone_enrolled:
                match = self._registry.matcher.owner_of(self._backup.samples(saved, palm_id)[0].roi)
                twins |= {} if match is None else {palm_id: match}
        return twins

    def _namesake_with_the_palm(self, copy: Person, twins: dict[int, int]) -> Person | None:
        """Finds the same person, enrolled separately at each door."""
        namesakes = self._roster.with_name(copy.name)
        return next((person for person in namesakes if not person.palm_ids.isdisjoint(twins.values())), None)

    def _with_palms(self, saved: Saved, person: Person, plan: _Plan) -> Person:
        duress_here = {palm.id for palm in plan.known.palms if palm.duress} if plan.known else set()
        for palm in saved.person.palms:
            if palm.id in plan.twins:
                person = self._merge_twin(palm, plan.twins[palm.id], person, plan)
            elif (removed := self._registry.standings.is_palm_removed(palm.id)) and not plan.revive:
                plan.remarks.append("a palm was removed on this door; --revive brings it back")
            elif len(person.palms) >= MAX_PALMS:
                plan.remarks.append(f"has {MAX_PALMS} palms already")
            else:
                is_revived = removed or self._registry.standings.is_removed(saved.person.uid)
                palm_id = secrets.randbits(48) if is_revived else palm.id
                added = structs.replace(palm, id=palm_id, duress=palm.duress or palm.id in duress_here)
                samples = self._backup.samples(saved, palm.id)
                plan.new_palms[palm_id] = self._registry.in_present_code(samples, self._backup.code_version)
                person = person.changed(palms=(*person.palms, added))
                plan.remarks += ["gains a palm"] if plan.before else []
        return person

    def _merge_twin(self, palm: Palm, twin_id: int, person: Person, plan: _Plan) -> Person:
        """A palm that either door knows as a duress palm is one, or it would open with no alarm."""
        owner = person if twin_id in person.palm_ids else self._roster.with_palm(twin_id)
        if owner is None:
            return person
        if owner is not person:
            plan.remarks.append(f"a palm is already enrolled here as {quoted(owner.name)}")
        twin = next(own for own in owner.palms if own.id == twin_id)
        if twin.duress and not palm.duress:
            plan.remarks.append("a palm stays a duress palm")
        elif palm.duress and not twin.duress:
            plan.remarks.append("a palm becomes a duress palm")
            palms = [structs.replace(own, duress=True) if own is twin else own for own in owner.palms]
            if owner is person:
                return person.changed(palms=palms)
            plan.others[owner.uid] = owner.changed(palms=palms)
        return person


def _differences(kept: Person, copy: Person, twins: dict[int, int]) -> str:
    terms = [_TERM_NAMES.get(term, term) for term in TERMS if getattr(kept, term) != getattr(copy, term)]
    has_other_palms = not kept.palm_ids.issubset(twins.values())
    return ", ".join(terms + ["palms"] * has_other_palms)

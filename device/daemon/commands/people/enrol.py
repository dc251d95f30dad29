"""The `enroll` command, which scans a palm and saves it with the person's consent."""

import re
import threading
from collections.abc import Callable, Collection
from dataclasses import dataclass

from palmlock.device.base.account import asking_account
from palmlock.device.base.codes import Event
from palmlock.device.base.entries import Entry, Note
from palmlock.device.base.errors import BadInputError, PalmlockError
from palmlock.device.base.sample import Sample
from palmlock.device.base.text import iso_utc, quoted
from palmlock.device.control.conversation import Conversation, Handler
from palmlock.device.daemon.commands.alone import alone
from palmlock.device.daemon.commands.people.advice import Advice
from palmlock.device.daemon.commands.people.terms import Terms, check_no_new_clash, describe
from palmlock.device.links.site.membership import Membership
from palmlock.device.people.person import MAX_PALMS, ConsentNote, Hand, Palm, Person, visible_text
from palmlock.device.people.registry import Registry
from palmlock.device.scanning.port import PalmTakenError

_CARD_NUMBER = r"card [0-9]+"
_HANDS: dict[str | None, Hand] = {"left": "left", "right": "right"}


class _Enroll(Terms):
    yes: bool = False
    add: bool = False
    replace: bool = False
    duress: bool = False
    consent: ConsentNote | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._tidy(consent=visible_text)


def recorded_consent(how: str) -> str:
    return f"{how} (recorded by {account})" if (account := asking_account()) else how


@dataclass(frozen=True, kw_only=True)
class EnrolCommand:
    registry: Registry
    site: Membership
    advice: Advice
    collect_palm: Callable[[Conversation, Collection[int]], list[Sample]]
    """Scans a palm. It may be one of those given, which it is to replace."""
    one_at_a_time: threading.Lock
    requires_consent: Callable[[], bool]
    note: Note
    wall_s: Callable[[], float]

    def handlers(self) -> dict[str, Handler]:
        return {"enroll": self._enroll}

    def _enroll(self, conversation: Conversation) -> object:
        wanted = _Enroll.of(conversation.arguments)
        self.site.check_writable()
        if wanted.add and wanted.replace:
            raise BadInputError("Choose one of --add and --replace.")
        if self.requires_consent() and wanted.consent is None:
            raise BadInputError(
                "This door requires consent. Name the signed form, as in --consent 'form 17'."
            )
        with alone(self.one_at_a_time):
            before, person = self._plan(wanted)
            try:
                samples = self._collect(conversation, before.palm_ids - person.palm_ids if before else set())
                question = f"Save this palm for {quoted(person.name)}? Yes records that they consent to it."
                if not wanted.yes and not conversation.confirm(question):
                    raise PalmlockError("Nothing was saved.")
                conversation.check_connected()
                person = self._save(wanted, before, samples)
            except PalmlockError as error:
                details = {"detail": re.sub(_CARD_NUMBER, "the card", str(error))}
                self.note(
                    Entry(
                        Event.ENROLMENT_FAILED, person.name, None, details, uid=before.uid if before else None
                    )
                )
                raise
        self.registry.fit_lines()
        self.advice.give(conversation, person)
        return describe(person, self.registry)

    def _plan(self, wanted: _Enroll) -> tuple[Person | None, Person]:
        """Returns the person as they are, and as they will be but for the new palm."""
        self.registry.check_loaded()
        before = self._person_meant(wanted)
        person = wanted.applied_to(before or Person(name=wanted.name))
        kept = [palm for palm in person.palms if not (wanted.replace and palm.duress == wanted.duress)]
        if len(kept) >= MAX_PALMS:
            raise PalmlockError(f"They have {MAX_PALMS} palms. Use --replace, or `edit --remove-palm`.")
        if wanted.duress and all(palm.duress for palm in kept):
            raise PalmlockError("Enrol an ordinary palm first, or they could only enter by raising an alarm.")
        check_no_new_clash(self.registry.roster, before, person)
        return before, person.changed(palms=kept)

    def _person_meant(self, wanted: _Enroll) -> Person | None:
        """Somebody who has no palm yet needs no --add. A new number makes a new person of that name."""
        roster, is_another_palm = self.registry.roster, wanted.add or wanted.replace or wanted.duress
        found = roster.matching(wanted.name)
        if wanted.number and (numbered := [p for p in roster.with_number(wanted.number) if p in found]):
            found = numbered
        elif wanted.number and not is_another_palm:
            found = [person for person in found if person.number is None and not person.palms]
        if not found and not is_another_palm:
            return None
        person = found[0] if len(found) == 1 else roster.named(wanted.name)
        if person.palms and not is_another_palm:
            raise PalmlockError(
                f"{quoted(person.name)} is already enrolled. Use --add or --replace, "
                "or --number for another person of that name."
            )
        return person

    def _collect(self, conversation: Conversation, replaced: set[int]) -> list[Sample]:
        try:
            return self.collect_palm(conversation, replaced)
        except PalmTakenError as error:
            owner = self.registry.roster.with_palm(error.palm_id)
            whose = f" as {quoted(owner.name)}" if owner else ""
            raise PalmlockError(f"This palm is already enrolled{whose}. Use the other hand.") from error

    def _save(self, wanted: _Enroll, planned_for: Person | None, samples: list[Sample]) -> Person:
        how = wanted.consent or ("declared with --yes" if wanted.yes else "confirmed at the terminal")
        side = self.registry.matcher.side_of(sample.roi for sample in samples)
        palm = Palm(
            enrolled=iso_utc(self.wall_s()),
            duress=wanted.duress,
            hand=_HANDS.get(side),
            consent=recorded_consent(how),
        )
        with self.registry.lock:
            # The scans took a while, and an edit or a removal made meanwhile must not be undone.
            before, person = self._plan(wanted)
            if (before and before.uid) != (planned_for and planned_for.uid):
                raise PalmlockError("That name now means another person, or nobody. Nothing was saved.")
            person = person.changed(palms=(*person.palms, palm))
            reason = "new" if not (before and before.palms) else "replace" if wanted.replace else "add"
            entry = Entry(Event.ENROLLED, person.name, reason, {"consent": how})
            self.registry.save(person, entry, {palm.id: samples})
        return person

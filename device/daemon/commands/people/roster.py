"""The commands `users`, `add`, `edit` and `remove`."""

from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from palmlock.device.base.codes import Event
from palmlock.device.base.entries import Entry
from palmlock.device.base.errors import BadInputError, PalmlockError
from palmlock.device.base.text import quoted
from palmlock.device.control.conversation import ASKED_BY, Conversation, Handler
from palmlock.device.daemon.commands.people.advice import Advice
from palmlock.device.daemon.commands.people.enrol import recorded_consent
from palmlock.device.daemon.commands.people.terms import Named, Terms, check_no_new_clash, describe
from palmlock.device.links.site.membership import Membership
from palmlock.device.people.differences import edit_entry
from palmlock.device.people.person import ConsentNote, Name, Palm, Person, visible_text
from palmlock.device.people.registry import Registry


class _Edit(Terms):
    rename: Name | None = None
    enabled: bool | None = None
    remove_palm: int | None = None
    consent: ConsentNote | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._tidy(rename=visible_text, consent=visible_text)


class _Remove(Named):
    forget: bool = False
    ask: bool = False


@dataclass(frozen=True, kw_only=True)
class RosterCommands:
    registry: Registry
    site: Membership
    advice: Advice
    catch_up: Callable[[], None]
    """Lets whatever depends on the date act on a change at once."""

    def handlers(self) -> dict[str, Handler]:
        return {"users": self._users, "add": self._add, "edit": self._edit, "remove": self._remove}

    def _users(self, _: Conversation) -> object:
        self.registry.check_loaded()
        return (describe(person, self.registry) for person in self.registry.roster.people())

    def _add(self, conversation: Conversation) -> object:
        wanted = Terms.of(conversation.arguments)
        self._check_can_change()
        person = wanted.applied_to(Person(name=wanted.name))
        with self.registry.lock:
            check_no_new_clash(self.registry.roster, None, person)
            self.registry.save(person, Entry(Event.ADDED, person.name, ASKED_BY))
        self.advice.give(conversation, person)
        return describe(person, self.registry)

    def _edit(self, conversation: Conversation) -> object:
        wanted, roster = _Edit.of(conversation.arguments), self.registry.roster
        if wanted == _Edit(wanted.name):
            raise BadInputError("Nothing to change. See `palmlock edit --help`.")
        self._check_can_change()
        with self.registry.lock:
            before = roster.named(wanted.name)
            person = _edited(before, wanted)
            check_no_new_clash(roster, before, person)
            more = {"consent": wanted.consent} if wanted.consent else {}
            self.registry.save(person, edit_entry(before, person, None, **more))
        is_refusal = wanted.enabled is False or wanted.remove_palm is not None
        site = self.site.confirm(person.uid) if is_refusal else {}
        if wanted.remove_palm is not None:
            self.registry.fit_lines()
        self.catch_up()
        self.advice.give(conversation, person)
        if is_refusal:
            _warn_of_twins(conversation, self.site.conflicts.twins_of(person))
        return describe(roster.with_uid(person.uid) or person, self.registry) | site

    def _remove(self, conversation: Conversation) -> object:
        wanted, registry = _Remove.of(conversation.arguments), self.registry
        self._check_can_change()
        if wanted.forget and not registry.roster.matching(wanted.name):
            return self._forget_earlier(conversation, wanted)
        person = registry.roster.named(wanted.name)
        where = " from every door of the site" if self.site.section else ""
        also = ", and take their name out of the log" if wanted.forget else ""
        _ask(conversation, wanted, f"Erase {quoted(person.label)} and their palms{where}{also}?")
        twins = self.site.conflicts.twins_of(person)
        registry.remove(person.uid, Entry(Event.REMOVED, person.name), forget=wanted.forget)
        site = self.site.confirm(person.uid)
        registry.fit_lines()
        _warn_of_twins(conversation, twins)
        return {"name": person.name} | site

    def _forget_earlier(self, conversation: Conversation, wanted: _Remove) -> object:
        """Forgets somebody who is left only in the log."""
        _ask(conversation, wanted, f"Take {quoted(wanted.name)} out of the log?")
        uids = self.registry.forget_name(wanted.name, Entry(Event.ERASED, reason="name"))
        if uids is None:
            raise PalmlockError(
                f"Nobody is enrolled or logged as {quoted(wanted.name)}. See `palmlock users`."
            )
        return {"name": wanted.name} | self.site.confirm(*uids)

    def _check_can_change(self) -> None:
        self.site.check_writable()
        self.registry.check_loaded()


def _ask(conversation: Conversation, wanted: _Remove, question: str) -> None:
    if wanted.ask and not conversation.confirm(question):
        raise PalmlockError("Nothing was removed.")


def _warn_of_twins(conversation: Conversation, twins: list[Person]) -> None:
    for twin in twins:
        conversation.report(
            f"Warning: their palm is also enrolled as {quoted(twin.label)}, id {twin.short_id}, "
            "and still gets in under that name."
        )


def _edited(before: Person, wanted: _Edit) -> Person:
    palms = _without_palm(before, wanted.remove_palm)
    if wanted.consent:
        if all(palm.consent for palm in palms):
            raise PalmlockError("Consent is recorded for all their palms already, and that record stays.")
        palms = tuple(
            replace(palm, consent=palm.consent or recorded_consent(wanted.consent)) for palm in palms
        )
    person = wanted.applied_to(before).changed(name=wanted.rename or before.name, palms=palms)
    if wanted.enabled is None:
        return person
    return person.changed(enabled=True) if wanted.enabled else person.disabled()


def _without_palm(person: Person, number: int | None) -> tuple[Palm, ...]:
    if number is None:
        return person.palms
    name, kept = quoted(person.name), person.palms[: number - 1] + person.palms[number:]
    if not 1 <= number <= len(person.palms):
        raise BadInputError(f"{name} has no palm {number}. `palmlock users --json` lists them in order.")
    if not kept:
        raise PalmlockError(f"That is the only palm of {name}. Use `palmlock remove`.")
    if all(palm.duress for palm in kept) and not person.palms[number - 1].duress:
        raise PalmlockError(
            f"That would leave {name} only a duress palm, which raises an alarm. "
            "Use `palmlock enroll --replace`, or remove the duress palm first."
        )
    return kept

"""The commands that import and export the staff list."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from operator import eq
from typing import Annotated, Any

from msgspec import Meta

from palmlock.device.base.codes import Event
from palmlock.device.base.entries import Entry, Note
from palmlock.device.base.errors import PalmlockError
from palmlock.device.base.text import quoted
from palmlock.device.control.arguments import Arguments
from palmlock.device.control.conversation import Conversation, Handler
from palmlock.device.daemon.commands.people.advice import Advice
from palmlock.device.daemon.commands.progress import report_lines
from palmlock.device.links.site.membership import Membership
from palmlock.device.people.differences import differences, edit_entry
from palmlock.device.people.person import Person
from palmlock.device.people.registry import Registry
from palmlock.device.people.staff.cells import DateOrder
from palmlock.device.people.staff.export import csv_lines
from palmlock.device.people.staff.plan import Plan, Step, plan_import
from palmlock.device.people.staff.sheet import MAX_BYTES, Sheet
from palmlock.device.people.writer import Change

_REASON = "import"


class _Import(Arguments):
    file: io.BufferedIOBase
    encoding: Annotated[str, Meta(max_length=40)] | None = None
    dates: DateOrder | None = None
    disable_missing: bool = False
    dry_run: bool = False
    yes: bool = False


@dataclass(frozen=True, kw_only=True)
class StaffCommands:
    registry: Registry
    site: Membership
    advice: Advice
    note: Note
    catch_up: Callable[[], None]

    def handlers(self) -> dict[str, Handler]:
        return {"staff_import": self._import, "staff_export": self._export}

    def _export(self, _: Conversation) -> object:
        self.registry.check_loaded()
        self.note(Entry(Event.EXPORTED, reason="staff_list"))
        return csv_lines(self.registry.roster.people())

    def _import(self, conversation: Conversation) -> object:
        wanted, roster = _Import.of(conversation.arguments), self.registry.roster
        self.registry.check_loaded()
        if not wanted.dry_run:
            self.site.check_writable()
        sheet = Sheet(wanted.file.read(MAX_BYTES + 1), wanted.encoding, wanted.dates)
        revision = self.registry.revision
        plan = plan_import(sheet, roster, wanted.disable_missing)
        report_lines(conversation, _in_words(plan, sheet.ignored_columns))
        self.advice.warn_if_clock_is_needed(conversation, (step.after for step in plan.steps))
        reply = {
            "people": map(_preview, plan.steps),
            "unchanged": plan.unchanged,
            "missing": [person.number for person in plan.missing],
            "applied": False,
        }
        if wanted.dry_run or not plan.steps:
            return reply
        if not wanted.yes and not conversation.confirm("Make these changes?"):
            raise PalmlockError("Nothing was imported.")
        with self.registry.lock:
            steps = plan.steps
            if self.registry.revision != revision:
                steps = plan_import(sheet, roster, wanted.disable_missing).steps
            if steps is not plan.steps and not _look_alike(steps, plan.steps):
                raise PalmlockError("The people have changed since the preview. Import the list again.")
            conversation.check_connected()
            self.registry.save_all([Change(step.after, _entry(step)) for step in steps])
        disabled = [after.uid for before, after in steps if before and before.enabled and not after.enabled]
        site = self.site.confirm(*disabled)
        self.catch_up()
        return reply | {"applied": True} | site


def _entry(step: Step) -> Entry:
    if step.before is None:
        return Entry(Event.ADDED, step.after.name, _REASON)
    return edit_entry(step.before, step.after, _REASON)


def _preview(step: Step) -> dict[str, Any]:
    before, after = step
    changes = differences(before or Person(name=after.name, number=after.number), after)
    return {
        "action": "update" if before else "add",
        "number": after.number,
        "name": after.name,
        "changes": {term: {"old": old, "new": new} for term, (old, new) in changes.items()},
    }


def _look_alike(steps: list[Step], others: list[Step]) -> bool:
    return len(steps) == len(others) and all(map(eq, map(_preview, steps), map(_preview, others)))


def _in_words(plan: Plan, ignored_columns: list[str]) -> Iterator[str]:
    if ignored_columns:
        yield f"Ignored columns: {', '.join(map(quoted, ignored_columns))}."
    for person in map(_preview, plan.steps):
        changes = (
            f"{term.removeprefix('valid_')} "
            + (f"{_value(change['old'])} -> " if person["action"] == "update" else "")
            + _value(change["new"])
            for term, change in person["changes"].items()
        )
        yield "; ".join([f"{person['action']:<7}{person['number'] or '-':<10} {person['name']}", *changes])
    yield from (f"{'absent':<7}{person.number:<10} {person.name}" for person in plan.missing)
    added = sum(step.before is None for step in plan.steps)
    yield f"To add: {added}. To update: {len(plan.steps) - added}. Unchanged: {plan.unchanged}."
    if plan.missing:
        yield f"Absent from the list, and still let in: {len(plan.missing)}. See --disable-missing."


def _value(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "none" if value in (None, []) else ", ".join(value) if isinstance(value, list) else str(value)

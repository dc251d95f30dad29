"""The manual's tables say what the code does, and its examples work."""

import json
import re
import shlex
from operator import attrgetter
from pathlib import Path

import pytest
from msgspec import NODEFAULT

from palmlock.device.base.codes import Alarm, Caution, Denial, Event, Fault, Rejection, Signal, advice
from palmlock.device.config.schema import Config
from palmlock.device.config.shape import Shape
from palmlock.pipeline.refusal import Refusal
from tests.support.daemon import ROOT


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text()


def row(*cells):
    return f"| {' | '.join(map(str, cells))} |"


def shown_default(shape):
    if shape.default is NODEFAULT:
        return "required"
    shown = json.dumps(shape.default, default=str).strip('"')
    return "unset" if shape.default is None else f"`{shown}`"


def test_the_config_reference_lists_every_key_as_the_schema_has_it():
    expected = {
        row(f"`{key}`", shown_default(shape), shape.allowed(), shape.description)
        for key, shape in Shape(Config).leaves()
    }
    assert set(re.findall(r"(?m)^\| `.*", page("configuration").partition("## Keys")[2])) == expected


def test_the_defaults_in_the_reference_are_those_in_force():
    in_force = Config(hardware="pi")
    for key, shape in Shape(Config).leaves():
        section, _, name = key.partition(".")
        if name and getattr(in_force, section):
            assert attrgetter(key)(in_force) == shape.default


def test_the_blink_codes_are_the_daemons():
    expected = [row(fault.blinks, f"`{fault.code}`", fault.meaning, fault.remedy) for fault in Fault]
    assert re.findall(r"(?m)^\| \d.*", page("codes")) == expected


def test_every_pattern_reason_alarm_and_event_is_explained():
    expected = [
        *(row(s.name.lower().replace("_", " "), s.value.colour.name.lower(), s.value.looks) for s in Signal),
        *(row(f"`{refusal}`", advice(refusal)) for refusal in Refusal),
        *(row(f"`{caution.code}`", caution.meaning, caution.remedy) for caution in Caution),
        *(f"`{code}`" for code in (*Denial, *Rejection, *Alarm, *Event)),
    ]
    assert [text for text in expected if text not in page("codes")] == []


def test_every_field_of_the_status_is_explained(daemon):
    assert [field for field in daemon.status() if f"`{field}`" not in page("door")] == []


@pytest.mark.parametrize("name", ["people", "log", "backup"])
def test_the_examples_run(daemon, tmp_path, name):
    text = re.sub(r"[\w-]+\.(csv|palms)", lambda file: str(tmp_path / file[0]), page(name))
    examples = re.findall(r"(?m)^palmlock ([^>\n]*)>? ?(.*)", text)
    assert examples
    if name != "people":
        examples.insert(0, ("enroll Ana", ""))
    for hand, (line, saved_as) in enumerate(examples):
        words, typed = shlex.split(line), "y\n"
        if words[0] == "enroll":
            daemon.call("mock_present", hand=str(hand), for_enroll=True)
        if words[0] in ("backup", "restore"):
            words, typed = [*words, "--passphrase-file", "-"], "correct horse battery\n"
        done = daemon.cli(*words, input=typed)
        assert done.returncode == 0, done.stderr
        if saved_as:
            Path(saved_as).write_text(done.stdout)

"""Discovery against the rules of Home Assistant 2026.12.4, from its `components/mqtt` package.

That release also accepted these messages, and its lock unlocked a mock door with them.
"""

import json
import re

import msgspec
import pytest

from palmlock.device.base.codes import Alarm, Event
from palmlock.device.config.schema import Config
from palmlock.device.links.mqtt.commands import Command
from palmlock.device.links.mqtt.discovery import Topics, discovery, state
from tests.support.still_door import EVERY_WIRE, StillDoor

MQTT = {"host": "localhost", "door_id": "Front-1", "name": "{{ evil }}"}
# The device's own schema refuses any other key. A component's ignores it, which would hide a slip.
DEVICE_LEVEL = {"device", "origin", "components", "availability_topic", "state_topic", "command_topic", "qos"}
ANY_ENTITY = {"platform", "name", "unique_id", "entity_category", "qos", "state_topic", "value_template"}
BY_PLATFORM = {
    "lock": ({"command_topic"}, {"command_template"}),
    "binary_sensor": ({"state_topic"}, {"device_class", "json_attributes_topic", "json_attributes_template"}),
    "event": ({"state_topic", "event_types"}, set()),
}
"""What each needs, and what else it takes."""
SENSOR_CLASSES = {None, "door", "problem", "safety", "smoke", "tamper"}


def message_for(**settings):
    config = Config.of(hardware="mock", mqtt=MQTT, **settings)
    return json.loads(json.dumps(discovery(config.mqtt, config)))


def fitted(message):
    return {key: component for key, component in message["components"].items() if len(component) > 1}


def test_the_topic_and_the_device_follow_the_rules():
    message, topic = message_for(), Topics(Config.of(hardware="mock", mqtt=MQTT).mqtt).discovery
    assert re.fullmatch(r"homeassistant/device/[a-zA-Z0-9_-]+/config", topic)
    assert {"device", "origin", "components"} <= message.keys() <= DEVICE_LEVEL
    assert (
        {"identifiers", "name"} <= message["device"].keys() <= {"identifiers", "name", "model", "sw_version"}
    )
    assert {"name"} <= message["origin"].keys() <= {"name", "sw_version", "support_url"}


def test_every_component_follows_the_rules():
    components = message_for(**EVERY_WIRE)["components"]
    assert components.keys() == {"lock", "door", "lockdown", "fault", "access", "log", *Alarm}
    for component in components.values():
        needed, optional = BY_PLATFORM[component["platform"]]
        assert needed | {"unique_id"} <= component.keys() <= ANY_ENTITY | needed | optional
        assert component.get("device_class") in SENSOR_CLASSES
        assert component.get("entity_category") in (None, "diagnostic")  # a sensor may not be `config`
    assert components["log"]["event_types"] == list(Event)  # any other type is dropped
    assert "evil" not in json.dumps(components)


def test_templates_read_only_what_the_state_holds(tmp_path, keep):
    published = state(keep(StillDoor(tmp_path)).controller.status())
    readers = [
        c for c in message_for(**EVERY_WIRE)["components"].values() if c["state_topic"].endswith("/state")
    ]
    assert set(re.findall(r"value_json\.(\w+)", json.dumps(readers))) == published.keys()


@pytest.mark.parametrize("action", ["LOCK", "UNLOCK"])
def test_the_locks_template_makes_a_command(action):
    template = message_for()["components"]["lock"]["command_template"]
    rendered = template.replace("{{ value }}", action).replace("{{ now().timestamp() }}", "1803902400.25")
    assert msgspec.json.decode(rendered, type=Command) == Command(action=action, sent=1803902400.25)


def test_what_is_not_wired_is_removed():
    assert fitted(message_for()).keys() == {"lock", "duress", "lockdown", "fault", "access", "log"}
    reader = message_for(
        relay=None, exit_button=None, osdp={"port": "tty", "key_file": "key", "facility_code": 1}
    )
    assert reader["components"]["lock"] == {"platform": "lock"}

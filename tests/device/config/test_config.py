import json
import re

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from palmlock.device.config.document import ConfigError
from palmlock.device.config.header import config_txt_lines
from palmlock.device.config.load import load_config
from palmlock.device.config.schema import Config
from palmlock.device.config.shape import Shape
from palmlock.pipeline.policy import Policy
from tests.support.daemon import ROOT, palmlock
from tests.support.names import ORDINARY_NAMES

SHIPPED = (ROOT / "config.yaml").read_text()
SETTINGS = dict(Shape(Config).leaves())
BOMB = "a: &a [x, x]\n" + "".join(
    f"{b}: &{b} [{', '.join([f'*{a}'] * 9)}]\n" for a, b in zip("abcdefgh", "bcdefghi", strict=True)
)


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("config") / "config.yaml"

    def load_content(content):
        path.write_bytes(content if isinstance(content, bytes) else f"hardware: mock\n{content}".encode())
        return load_config(path)

    return load_content


def test_the_shipped_file_shows_the_defaults(load):
    assert load(SHIPPED.encode()) == Config(hardware="pi", control_group="palmlock")


def test_the_shipped_file_explains_every_key_and_its_optional_parts_are_valid(load):
    everything = re.sub(r"(?m)^# (?= *[a-z0-9_]+:(?: |$))", "", SHIPPED)
    stand_alone = re.sub(r"(?m)^osdp:.*\n(  .*\n)+", "", everything)
    reader = re.sub(
        r"(?m)^(relay|exit_button|door_contact|fire_input):.*\n(  .*\n)+", r"\1: off\n", everything
    )
    assert load(reader.encode()).osdp
    config, section, explained = load(stand_alone.encode()), "", set()
    for indent, key, rest in re.findall(r"(?m)^( *)(\w+):(.*)", everything):
        section = section if indent else key
        if "#" in rest:
            explained.add(f"{section}.{key}" if indent else key)
    assert explained >= SETTINGS.keys()
    assert config.mock == Config(hardware="pi").mock


@pytest.mark.parametrize(
    "content",
    [
        SHIPPED.encode("utf-8-sig"),
        SHIPPED.encode("utf-16"),
        SHIPPED.replace("\n", "\r\n").encode(),
        SHIPPED.replace("\n", " \t\n").encode(),
        f"---\n{SHIPPED}\n...\n".encode(),
        SHIPPED.replace("true", "Yes").replace("false", "off").replace("pin: 17", "pin: 017").encode(),
        SHIPPED.replace("pulse_s: 3", "pulse_s: '3.0'")
        .replace("level: standard", "level: Standard")
        .encode(),
    ],
    ids=["bom", "utf-16", "crlf", "trailing blanks", "markers", "words", "quotes and capitals"],
)
def test_however_it_is_saved_it_means_the_same(load, content):
    assert load(content) == load(SHIPPED.encode())


def test_values_mean_what_a_technician_meant(load):
    config = load(
        "state_dir: 22:00\nled: {pins: 027}\nexit_button: off\nrelay:\n"
        "projector: {i2c_writes: [{address: 0x1b, data: [0x0c, 010]}]}"
    )
    assert (config.state_dir.name, config.state_dir.is_absolute()) == ("22:00", True)
    assert (config.led.pins, config.exit_button, config.relay.pin) == ((27,), None, 17)
    assert config.projector.i2c_writes[0].as_json() == {"address": 27, "data": [12, 10]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("relay:\n  puls_s: 3", r":3: relay.puls_s: unknown key \(did you mean pulse_s\?\).*max_hold_s"),
        ("relay:\npulse_s: 3", r":3: pulse_s: unknown key.*indentation.*relay.pulse_s"),
        ("relay:\n  pulse_s: 22:00", r":3: relay.pulse_s: '22:00'.*a number from 0.2 to 30"),
        ("relay:\n  pulse_s: .inf", r":3: relay.pulse_s"),
        ("relay:\n  pulse_s: nan", r":3: relay.pulse_s"),
        ("relay:\n  active_high:", r":3: relay.active_high: has no value.*true, false"),
        ("relay: off", r":2: relay: can be off only with an osdp section"),
        ("lockout: off", r":2: lockout: .*the keys tries"),
        ("relay:\n  pin: 17\n  pin: 18", r":4: pin: duplicate key, already set on line 3"),
        ("door_contact:\n", r":2: door_contact.pin: missing"),
        ("\ntamper:\n  pin: 17", r":4: tamper.pin: GPIO 17 is already used by relay. Free pins: 4, 5"),
        ("led: {pins: [22, 22, 23]}", r":2: led.pins: GPIO 22 is already used"),
        ("led: {pins: [22, 23]}", r":2: led.pins: give one pin"),
        ("relay:\n  active_high: no", r"relay.pin: GPIO 17 can be low.*use one of: 4, 5, 6, 7, 8\."),
        ("relay: {pin: 4}", r"GPIO 4 can be high.*use one of: 9, 10, 11, 12, 13, 16"),
        ("relay: {pin: 14}", r"GPIO 14 can be high"),
        ("projector: {connector: DPI-1}", r"GPIO 17 is already used by the DPI projector"),
        (
            "relay: {pin: 26}\nprojector: {connector: DPI-1, i2c_writes: [{address: 27, data: [1]}]}",
            r"GPIO 23 is already used by the projector's I2C",
        ),
        ("scan:\n  near_mm: 460", r":3: scan.near_mm: must be less than far_mm"),
        ("security:\n  level: hihg", r"did you mean high.*standard, high, maximum"),
        ("security: {min_margin: 0}", r"security.min_margin"),
        ("lockout: {tries: 1000}", r"lockout.tries"),
        ("timezone: ../../etc/passwd", r"timezone: .*Europe/Berlin"),
        ("timezone: Europe", r"timezone: .*Europe/Berlin"),
        ("timezone: Etc/GMT+2", r":2: timezone: .*sign is the reverse.*Europe/Berlin"),
        ("timezone: EST", r":2: timezone: EST has no summer time\."),
        ("timezone:", r":2: timezone: has no value"),
        ("key_file: ''", r":2: key_file: has no value"),
        ("control_group: # staff", r":2: control_group: has no value"),
        ("mqtt:\n  host: h\n  door_id: d\n  password: #1", r":5: mqtt.password: has no value.*quotes"),
        ("state_dir: ~", r":2: state_dir: cannot be switched off"),
        ("state_dir: $HOME/door", r":2: state_dir: variables are not expanded"),
        ("state_dir: /door\n  relay", r":2: this value runs on"),
        ("state_dir: \u201c/door\u201d", r":2: curly quotes"),
        ("state_dir: /t\u00fcr\u00a0# here", r":2: an invisible character"),
        ("state_dir: /do\u200bor", r":2: an invisible character"),
        ('state_dir: "/t\u00fcr\\e[2J"', r":2: an invisible character"),
        ("mqtt:\n  host: !secret broker", r":3: tags"),
        ("relay: !include relay.yaml", r":2: tags"),
        ("relay: !!map {pin: 17}", r":2: tags"),
        ("mqtt:\n  password: &abc def", r":3: aliases and anchors"),
        ("relay:\n\tpin: 17", r":3: .*not tabs"),
        ("---\nrelay: {pin: 18}", r":3: a second document"),
        (b"hardware: pi\n# T\xfcr", r":2: .*UTF-8"),
        (b"", r"hardware: missing"),
        pytest.param(BOMB, r":2: aliases", id="alias bomb"),
        pytest.param("a: " + "[" * 60_000, r":2: .*nest", id="deep"),
        pytest.param("#" * 100_000, r"larger than 64 KB", id="large"),
    ],
)
def test_a_mistake_is_named(load, content, message):
    with pytest.raises(ConfigError, match=message) as raised:
        load(content)
    assert "config.yaml:" in str(raised.value)


@given(
    st.sampled_from(sorted(SETTINGS)),
    st.text(max_size=12) | st.floats().map(str) | st.integers(-1, 40).map(str),
)
def test_no_value_crashes_the_reader_or_weakens_the_door(load, key, value):
    section, _, name = key.rpartition(".")
    try:
        config = load(f"{section}:\n  {name}: {value}" if section else f"{name}: {value}")
    except ConfigError:
        return
    assert config.security.min_margin >= Policy.min_margin
    assert config.security.max_uncertainty <= Policy.max_uncertainty
    assert config.relay.pulse_s <= 30
    assert config.lockout.tries <= 5
    assert config.lockout.wait_s >= 30


def test_the_config_txt_line_holds_the_relay_inactive(load):
    assert config_txt_lines(load("led: off")) == ["gpio=17=op,dl"]
    assert config_txt_lines(load("led: off\nrelay: {pin: 5, active_high: false}")) == ["gpio=5=op,dh"]


def test_a_long_value_that_a_program_folded_is_read_whole(load):
    folder = "/" + "a long way " * 20 + "down"
    assert str(load(yaml.safe_dump({"state_dir": folder})).state_dir) == folder


@pytest.mark.parametrize("name", ORDINARY_NAMES)
def test_a_name_in_any_script_is_read_as_it_is(load, name):
    assert load(f"mqtt:\n  host: h\n  door_id: d\n  name: {name}").mqtt.name == name


def test_check_prints_the_settings_or_the_mistake(tmp_path):
    path = tmp_path / "config.yaml"
    path.write_text(SHIPPED)
    assert json.loads(palmlock("check", "--config", path, "--json").stdout)["relay"]["pin"] == 17
    lines = palmlock("check", "--config", path, "--config-txt").stdout.splitlines()
    assert lines == [f"gpio={pin}=op,dl" for pin in (17, 22, 27, 23)]
    path.write_text("hardware: mokc")
    failed = palmlock("check", "--config", path, "--json")
    assert (failed.returncode, failed.stdout) == (2, "")
    assert "config.yaml:1: hardware" in failed.stderr

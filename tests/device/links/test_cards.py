import pytest
from hypothesis import given
from hypothesis import strategies as st

from palmlock.device.config.links import WIEGAND_BITS, OsdpSection
from palmlock.device.links.osdp.cards import encode
from palmlock.device.links.osdp.reader import Reader
from tests.support.still_door import StillDoor


def section(**settings):
    return OsdpSection.of(port="tty", key_file="key", **settings)


def bits_of(card):
    return "".join(f"{byte:08b}" for byte in card.packed())[: card.length]


@pytest.mark.parametrize(
    ("card_format", "length", "covered"),
    [("wiegand26", 26, 13), ("wiegand34", 34, 17), ("wiegand37", 37, 19)],
)
@given(data=st.data())
def test_a_panel_reads_back_the_facility_and_the_number(card_format, length, covered, data):
    facility_bits, number_bits = WIEGAND_BITS[card_format]
    facility, number = (data.draw(st.integers(0, 2**bits - 1)) for bits in (facility_bits, number_bits))
    settings = section(card_format=card_format, facility_code=facility)
    bits = bits_of(encode(number, settings))
    assert len(bits) == length
    assert (int(bits[1 : 1 + facility_bits], 2), int(bits[1 + facility_bits : -1], 2)) == (facility, number)
    assert (bits[:covered].count("1") % 2, bits[-covered:].count("1") % 2) == (0, 1)
    assert encode(number + 2**number_bits, settings) is None


@given(st.integers(8, 64), st.integers(0, 2**64 - 1))
def test_a_raw_number_is_sent_whole_or_not_at_all(length, number):
    card = encode(number, section(card_format="raw", raw_bits=length))
    assert (card and bits_of(card)) == (f"{number:0{length}b}" if number < 2**length else None)


def test_a_read_is_offered_only_once_it_is_in_the_log(tmp_path, keep):
    door = keep(StillDoor(tmp_path))
    door.controller.gate.panel = reader = Reader(section(facility_code=1), door.clock)
    reader.secure, palm = True, door.enrol("Ana", card=0)
    door.set_read_only(True)
    assert (door.attempt(palm), len(reader.reads)) == ("disk", 0)
    door.set_read_only(False)
    assert (door.attempt(palm), len(reader.reads), door.output()) == ("palm", 1, False)
    assert ("reported", "palm") in door.stored()

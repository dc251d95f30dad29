"""The staff list, namesakes and groups, on the real daemon."""

import os
import pty

import pytest

from palmlock.device.base.errors import PalmlockError
from tests.support.site import who

LIST = "Employee No.;Name;Group;Desk\n1;Ana Lima;Staff;4\n2;Ana Lima;contractors;5\n3;Bo;staff;6\n"


def test_a_list_is_previewed_imported_enrolled_and_exported(start, tmp_path):
    daemon, path = start({"groups": [{"name": "staff"}]}), tmp_path / "staff.csv"
    path.write_text(LIST)
    preview = daemon.cli("staff", "import", path, "--dry-run").stderr
    assert "Ignored columns: 'Desk'." in preview
    assert "To add: 3. To update: 0." in preview
    assert (daemon.cli("staff", "import", path, input="n\n").returncode, daemon.names()) == (1, [])
    assert daemon.cli_json("staff", "import", path, "--yes")["applied"]
    with pytest.raises(PalmlockError, match=r"(?s)fits 2 people.*Ana Lima \(2\)"):
        daemon.call("enroll", name="Ana Lima")
    daemon.enroll("1", 1)
    daemon.enroll("Ana Lima", 2, number="2")
    daemon.enroll("Bo", 3)
    daemon.enroll("Bo", 4, number="4")
    assert [who(daemon, hand) for hand in (1, 2, 3, 4)] == ["Ana Lima", "not_in_group", "Bo", "not_in_group"]
    assert "none of the groups" in daemon.cli("edit", "4", "--card", "9").stderr
    path.write_text(LIST.replace("3;Bo;staff;6\n", "").replace("contractors", "staff"))
    daemon.cli_json("staff", "import", path, "--yes", "--disable-missing")
    assert [who(daemon, hand) for hand in (2, 3)] == ["Ana Lima", "disabled"]
    details = daemon.log(event="edited", reason="import")[0]["details"]
    assert (details["was"], details["groups"]) == ({"groups": ["contractors"]}, ["staff"])
    assert sorted(daemon.cli("staff", "export").stdout.splitlines()) == [
        "1,Ana Lima,staff,yes,,,,,left",
        "2,Ana Lima,staff,yes,,,,,left",
        "3,Bo,staff,no,,,,,left",
        "4,Bo,,no,,,,9,left",
        "\ufeffnumber,name,groups,enabled,from,until,schedule,card,palms",
    ]


def test_a_list_with_dates_is_previewed_with_a_warning_if_the_clock_is_weak(daemon, tmp_path):
    path = tmp_path / "staff.csv"
    daemon.call("mock_clock", source="none")
    for until, is_warned in (("", False), ("2040-01-31", True)):
        path.write_text(f"number,name,until\n1,Ana,{until}\n")
        assert ("neither NTP" in daemon.cli("staff", "import", path, "--dry-run").stderr) == is_warned


def test_remove_asks_on_a_terminal(daemon):
    daemon.call("add", name="Ana")
    for answer, left in (("n", ["Ana"]), ("y", [])):
        keyboard, terminal = pty.openpty()
        os.write(keyboard, f"{answer}\n".encode())
        asked = daemon.cli("remove", "Ana", stdin=terminal, input=None)
        os.close(keyboard)
        os.close(terminal)
        assert ("Erase 'Ana' and their palms?" in asked.stderr, daemon.names()) == (True, left)


def test_nobody_is_left_with_only_a_duress_palm(daemon):
    daemon.call("add", name="Ana")
    with pytest.raises(PalmlockError, match="ordinary palm first"):
        daemon.call("enroll", name="Ana", duress=True)
    daemon.enroll("Ana", 1)
    daemon.enroll("Ana", 2, duress=True)
    with pytest.raises(PalmlockError, match="only a duress palm"):
        daemon.call("edit", name="Ana", remove_palm=1)
    assert len(daemon.call("edit", name="Ana", remove_palm=2)["palms"]) == 1

"""The `log` command, through the real daemon."""

import csv
import getpass
import io
import os
import socket
import sqlite3
from datetime import datetime, timedelta

import pytest

from palmlock.device.control.log_export import write_text
from palmlock.device.control.peer import account_of
from tests.support.daemon import RunningDaemon

SETTINGS = {"timezone": "Asia/Kolkata"}


@pytest.fixture(scope="module")
def door(tmp_path_factory):
    """Ana becomes Anna, and a second Ana arrives. Ben becomes Benno, and is removed."""
    with RunningDaemon(tmp_path_factory.mktemp("log"), SETTINGS, scripted=True) as daemon:
        daemon.enroll("Ana", 1)
        daemon.present(1)
        daemon.call("edit", name="Ana", rename="Anna")
        daemon.enroll("Ana", 2)
        daemon.present(1)
        daemon.enroll("=Ben", 3)
        daemon.call("edit", name="=Ben", rename="Benno")
        daemon.call("remove", name="Benno")
        daemon.present(9)
        daemon.call("lockdown")
        yield daemon


def history(door, *options):
    return [(entry["event"], entry["name"]) for entry in door.cli_json("log", *options)]


def test_a_person_is_followed_through_a_change_of_name(door):
    anna = [("enrolled", "Ana"), ("granted", "Ana"), ("edited", "Ana"), ("granted", "Anna")]
    assert history(door, "--name", "anna") == anna
    assert history(door, "--name", "Ana") == [("enrolled", "Ana")]
    for name in ("=Ben", "Benno"):
        assert [entry["event"] for entry in door.log(name=name)] == ["enrolled", "edited", "removed"]


def test_repeated_filters_add_up(door):
    found = history(door, "--name", "Ana", "--name", "Benno", "--event", "Enrolled", "--event", "removed")
    assert found == [("enrolled", "Ana"), ("enrolled", "=Ben"), ("removed", "Benno")]
    assert len(door.log(reason=["stranger", "palm"])) == 3
    assert door.log(reason="too_far") == []


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--name", "Annna"], 1, "did you mean Anna?"),
        (["--reason", "strangr"], 2, "did you mean stranger?"),
        (["--event", "grant"], 2, "did you mean granted?"),
        (["--since", "2027-01-01", "--since", "2027-02-01"], 2, "--since is given more than once"),
        (["--since", "2027-03-01", "--until", "2027-01-01"], 2, "Swap them"),
        (["--after", str(1 << 63)], 2, "--after: must be at most"),
    ],
)
def test_a_filter_that_can_match_nothing_is_an_error(door, options, status, message):
    done = door.cli("log", "--csv", *options)
    assert (done.returncode, done.stdout, message in done.stderr) == (status, "", True), done.stderr


def test_the_csv_has_the_door_local_time_and_what_an_edit_changed(door):
    edit, *_ = csv.DictReader(
        io.StringIO(door.cli("log", "--csv", "--name", "Benno", "--event", "edited").stdout)
    )
    in_india = datetime.fromisoformat(edit["time"]) + timedelta(hours=5.5)
    assert edit["local_time"] == f"{in_india:%Y-%m-%d %H:%M:%S}"
    assert (edit["door"], edit["name"], edit["note"]) == (
        socket.gethostname(),
        "'=Ben",
        "rename: =Ben -> Benno",
    )


def test_the_text_says_where_the_log_is_in_doubt():
    rows = [
        [1, "", "granted", "Ana", "palm", '{"unconfirmed":true}'],
        [9, "", "events_lost", None, None, '{"count":7}'],
    ]
    write_text([rows], text := io.StringIO())
    doubtful, lost = text.getvalue().splitlines()
    assert ("may not have opened" in doubtful, lost.endswith("Missing: 7.")) == (True, True)


def test_a_command_names_its_account_and_a_palm_none(door):
    accounts = {entry["event"]: entry["details"].get("account") for entry in door.log(name="Anna")}
    assert accounts == {"enrolled": getpass.getuser(), "granted": None, "edited": getpass.getuser()}
    assert door.cli("lockdown", "--end", env={**os.environ, "SUDO_UID": "4000000"}).returncode == 0
    expected = "uid 4000000 (sudo)" if os.getuid() == 0 else getpass.getuser()
    assert door.cli("log", "--event", "lockdown_ended").stdout.endswith(f"[by {expected}]\n")


def test_only_root_is_believed_about_sudo():
    near, far = socket.socketpair()
    with near, far:
        assert account_of(near, None) == account_of(near, "1") == getpass.getuser()
        assert account_of(near, 4_000_000) == (
            "uid 4000000 (sudo)" if os.getuid() == 0 else getpass.getuser()
        )


@pytest.mark.parametrize("damage", ["a page", "a value"])
def test_an_export_of_a_damaged_log_fails(tmp_path, damage):
    with RunningDaemon(tmp_path, scripted=True) as daemon:
        daemon.stop()
        path = daemon.state_dir / "palmlock.db"
        with sqlite3.connect(path) as store:
            row = ["2027-01-01T00:00:00.000Z", "exit", None, None, None]
            rows = [[*row, f'{{"mark":"{number:0200}"}}'] for number in range(5000)]
            store.executemany("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?)", rows)
        store.close()
        daemon.start()
        assert daemon.cli("log", "--csv").returncode == 0
        at = path.read_bytes().index(f'{{"mark":"{3000:0200}'.encode())
        with path.open("r+b") as file:
            file.seek(at // 4096 * 4096 if damage == "a page" else at)
            file.write(b"x")
        done = daemon.cli("log", "--csv")
        assert (done.returncode, "incomplete" in done.stderr) == (1, True)
        assert done.stdout.count("\n") > 2000

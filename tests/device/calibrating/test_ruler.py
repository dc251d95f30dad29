"""The printed ruler's true length: asked for on a terminal, and never waited for by a script."""

import os
import pty

import pytest

from palmlock.cli import calibration
from palmlock.cli.commands import palmlock as program


@pytest.fixture
def square_mm(tmp_path, monkeypatch):
    """Runs `calibrate` with these words typed at a terminal, and returns the size that the daemon is told."""
    told = {}
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(calibration, "ask_daemon", lambda *_, **arguments: told.update(arguments) or {})
    monkeypatch.setattr(calibration, "_ANSWER_WAIT_S", 0.2)

    def run(*arguments, typed=""):
        keyboard, terminal = pty.openpty()
        os.write(keyboard, typed.encode())
        with os.fdopen(terminal) as stdin, os.fdopen(keyboard):
            monkeypatch.setattr("sys.stdin", stdin)
            program(["calibrate", *arguments], standalone_mode=False)
        return told["square_mm"]

    return run


@pytest.mark.parametrize("typed", ["97\n", " 97.0 mm\n", "97,0\n", "9.7 CM\n", "9.7\nnan\n97\n"])
def test_the_answer_scales_the_squares(square_mm, typed):
    assert square_mm(typed=typed) == pytest.approx(9.7)


@pytest.mark.parametrize("typed", ["\n", ""], ids=["enter", "nobody there"])
def test_without_an_answer_the_ruler_is_taken_as_true_and_that_is_said(square_mm, typed, capsys):
    assert square_mm(typed=typed) == 10
    assert "taken to be 100 mm" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "expected"), [(["--ruler-mm", "95"], 9.5), (["--square-mm", "12"], 12), (["--json"], 10)]
)
def test_nothing_is_asked_of_a_script(square_mm, arguments, expected, capsys):
    assert square_mm(*arguments, typed="97\n") == pytest.approx(expected)
    assert "How long" not in capsys.readouterr().err

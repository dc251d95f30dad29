"""The manual's links lead somewhere, its commands exist, and the README's door works."""

import re
import shlex

import click
import pytest

from palmlock.cli.commands import COMMANDS, palmlock
from palmlock.device.config.load import load_config
from tests.support.daemon import ROOT, RunningDaemon, wait_until

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_every_link_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


@each_page
def test_every_command_and_option_exists(page):
    for line in re.findall(r"(?m)(?:^|`)(?:sudo |scripts/with-venv )?palmlock ([^`\n#>]*)", code_in(page)):
        command, words = palmlock, line.split()
        while isinstance(command, click.Group) and words:
            command = command.get_command(None, words.pop(0))
        assert command, line
        known = {name for option in command.params for name in (*option.opts, *option.secondary_opts)}
        assert {word for word in words if word.startswith("--")} <= known, line


def code_in(page):
    """Only the code blocks and spans."""
    return "\n".join(re.findall(r"(?s)```.*?```|`[^`]*`", page.read_text()))


def test_every_command_and_page_is_listed():
    assert [name for name in COMMANDS if f"`{name}`" not in (ROOT / "docs/commands.md").read_text()] == []
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []


@pytest.mark.parametrize(("name", "hardware"), [("configuration", "mock"), ("scanner", "replay")])
def test_the_desktop_configs_load(tmp_path, name, hardware):
    example = re.search(r"(?s)```yaml\n(.*?)```", (ROOT / "docs" / f"{name}.md").read_text())[1]
    (tmp_path / "config.yaml").write_text(example)
    assert load_config(tmp_path / "config.yaml").hardware == hardware


def test_the_readmes_door_opens_for_ana_alone(tmp_path):
    with RunningDaemon(tmp_path) as daemon:
        for line in re.findall(r"(?m)^palmlock (?!run)(.*) --config mock.yaml", PAGES[0].read_text()):
            if line == "log":
                wait_until(lambda: daemon.status()["tries"] == 2)
            done = daemon.cli(*shlex.split(line), input="y\n")
            assert done.returncode == 0, done.stderr
        tries = [(entry["event"], entry["name"]) for entry in daemon.log() if "scans" in entry["details"]]
    assert tries == [("granted", "Ana"), ("refused", None)]

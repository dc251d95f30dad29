"""The commands that systemd and the installer use."""

from pathlib import Path

import click

from palmlock.cli.common import config_option, emit, json_option, tell


@click.command(epilog="Example: palmlock run --config config.yaml")
@config_option
def run(config_path: Path) -> None:
    """Run the daemon. SIGHUP reloads the config, and SIGTERM stops it."""
    from palmlock.device.daemon.lifecycle import run_daemon

    run_daemon(config_path)


@click.command(epilog="Example: palmlock release")
@config_option
@json_option
def release(config_path: Path, as_json: bool) -> None:
    """Drive the relay inactive, even after a crash or with a broken config."""
    from palmlock.device.backends.release import release_outputs

    pin = release_outputs(config_path)
    emit(
        {"relay_pin": pin},
        as_json,
        lambda: f"The relay on GPIO {pin} is inactive." if pin else "There is no relay.",
    )


@click.command(epilog="Example: palmlock check --config config.yaml")
@config_option
@json_option
@click.option("--config-txt", is_flag=True, help="Print only the lines for the Pi's config.txt.")
def check(config_path: Path, as_json: bool, config_txt: bool) -> None:
    """Validate the config. With --json, print every setting in force."""
    from palmlock.device.config.header import config_txt_lines
    from palmlock.device.config.load import load_config

    config = load_config(config_path)
    lines = config_txt_lines(config)
    if config_txt:
        emit(lines, as_json, lambda: "\n".join(lines))
        return
    for link in (config.mqtt, config.osdp, config.site):
        if link:
            link.check_usable()
    if config.relay and config.exit_button is None:
        tell("Note: no exit button is wired, so the way out must not need this daemon.")
    heading = f"{config_path} is good. In /boot/firmware/config.txt, these keep the outputs off during boot:"
    emit(config.as_json(), as_json, lambda: "\n".join([heading, *lines]))

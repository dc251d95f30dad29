"""Starts, replaces and stops the links as the config asks. It never waits for a broker or a panel."""

from collections.abc import Callable, MutableMapping
from functools import partial
from typing import Protocol

from palmlock.device.base.codes import Fault
from palmlock.device.config.document import ConfigError
from palmlock.device.config.links import MqttSection
from palmlock.device.config.schema import Config
from palmlock.device.links.link import Link, Show
from palmlock.device.links.mqtt.events import Backlog
from palmlock.device.links.osdp.reader import Reader
from palmlock.device.links.ports import MqttPorts, OsdpPorts

_STOP_TIMEOUT_S = 1.0
_TITLES = {"mqtt": "MQTT"}


class LinkSection(Protocol):
    """A link's section of the config. Its secret may be in a file that changes while the section does not."""

    def secret(self) -> object: ...

    def check_usable(self) -> None: ...


class LinkHost:
    def __init__(
        self,
        mqtt: MqttPorts,
        osdp: OsdpPorts,
        up: MutableMapping[str, bool],
        warnings: MutableMapping[str, str],
    ) -> None:
        """`up` and `warnings` are kept current for `status`, by the name of each link."""
        self._mqtt, self._osdp, self._up, self._warnings = mqtt, osdp, up, warnings
        self._latest: dict[str, Link] = {}
        self._settings: dict[str, object] = {}

    def apply(self, config: Config) -> None:
        self._apply_osdp(config)
        backlog = Backlog(self._mqtt.history, self._mqtt.saved)
        if config.mqtt:
            backlog.start_here_if_new()
        self.keep("mqtt", config.mqtt, partial(_serve_mqtt, self._mqtt))
        if not config.mqtt:
            backlog.forget()

    def keep[SectionT: LinkSection](
        self, name: str, section: SectionT | None, serve: Callable[[SectionT, Link], None]
    ) -> None:
        """Runs a link whose trouble is a warning, for as long as it has a section.

        `serve` runs one connection. A link whose settings have not changed keeps its connection.
        """
        if self._stop_if_changed(name, section) and section:
            self._start(name, section, partial(serve, section), partial(self._warn, name))

    def stop(self) -> None:
        links = list(self._latest.values())
        for link in links:
            link.stop()
        for link in links:
            link.join(_STOP_TIMEOUT_S)

    def _apply_osdp(self, config: Config) -> None:
        ports = self._osdp
        if not self._stop_if_changed("osdp", config.osdp):
            return
        reader = Reader(config.osdp, ports.clock) if config.osdp else None
        ports.use_panel(reader)
        if reader:
            self._start("osdp", reader.section, partial(_serve_osdp, ports, reader), self._show_osdp)
        else:
            ports.faults.set(Fault.PANEL, None)

    def _stop_if_changed(self, name: str, section: LinkSection | None) -> bool:
        try:
            settings: object = section and (section, section.secret())
        except ConfigError:
            settings = object()  # the link will say what is wrong
        if settings == self._settings.get(name):
            return False
        self._settings[name] = settings
        if name in self._latest:
            self._latest[name].stop()
        self._up.pop(name, None)
        self._warnings.pop(name, None)
        return True

    def _start(self, name: str, section: LinkSection, serve: Callable[[Link], None], show: Show) -> None:
        def check_and_serve(link: Link) -> None:
            section.check_usable()
            serve(link)

        self._latest[name] = Link(name, check_and_serve, show, after=self._latest.get(name))

    def _show_osdp(self, up: bool, problem: str | None) -> None:
        """Without its panel a reader lets nobody in, so that is a fault."""
        self._osdp.faults.set(Fault.PANEL, problem)
        self._up["osdp"] = up

    def _warn(self, name: str, up: bool, problem: str | None) -> None:
        if problem:
            self._warnings[name] = (
                f"The {_TITLES.get(name, name)} link is {'up' if up else 'down'}. {problem}"
            )
        else:
            self._warnings.pop(name, None)
        self._up[name] = up


def _serve_mqtt(ports: MqttPorts, section: MqttSection, link: Link) -> None:
    from palmlock.device.links.mqtt.session import Session

    Session(section, ports, link).run()


def _serve_osdp(ports: OsdpPorts, reader: Reader, link: Link) -> None:
    from palmlock.device.links.osdp.session import Session

    Session(reader, ports, link).run()

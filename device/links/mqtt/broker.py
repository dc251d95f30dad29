"""One connection to the broker. It has no thread of its own, and keeps nothing for the next connection."""

import contextlib
import ssl
import time
from collections.abc import Callable, Iterator
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from palmlock.device.base.errors import PalmlockError
from palmlock.device.config.links import MqttSection
from palmlock.device.links.tls import client_context

# The broker publishes the will, `offline`, after one and a half of these without a packet.
KEEPALIVE_S = 15
POLL_S = 0.1
# The broker discards anything larger, so it never reaches this machine's memory.
MAX_PACKET_BYTES = 1024

_CREDENTIALS_REFUSED = ("Bad user name or password", "Not authorized")


class LoginRefusedError(PalmlockError):
    pass


class Broker:
    """Its methods raise `PalmlockError` once the connection has failed."""

    def __init__(self, section: MqttSection, client_id: str) -> None:
        self.on_message: Callable[[bytes, bool], None] = lambda _payload, _retained: None
        self._section = section
        self._port = section.port or (8883 if section.tls else 1883)
        self._inbox: list[MQTTMessage] = []
        self._answers: dict[int, ReasonCode] = {}
        """The broker's answers, by message id. Its answer to the connection itself is under 0."""
        self._client = client = Client(
            CallbackAPIVersion.VERSION2, client_id, protocol=MQTTProtocolVersion.MQTTv5
        )
        client.on_connect = lambda _client, _data, _flags, reason, _more: self._answers.update({0: reason})
        client.on_publish = lambda _client, _data, mid, reason, _more: self._answers.update({mid: reason})
        client.on_subscribe = lambda _client, _data, mid, reasons, _more: self._answers.update(
            {mid: reasons[0]}
        )
        client.on_message = lambda _client, _data, message: self._inbox.append(message)

    @contextlib.contextmanager
    def connected(self, will: tuple[str, str] | None = None, anonymous: bool = False) -> Iterator[None]:
        """The broker retains the will, a topic and a payload, however the connection ends."""
        client, section = self._client, self._section
        if will:
            client.will_set(*will, qos=1, retain=True)
        if section.username and not anonymous:
            client.username_pw_set(section.username.text, section.secret())
        try:
            self._connect()
            yield
        finally:
            client.disconnect(
                ReasonCode(PacketTypes.DISCONNECT, "Disconnect with will message") if will else None
            )
            if socket := client.socket():
                socket.close()

    def poll(self) -> None:
        """Waits briefly for one packet."""
        result = self._client.loop(POLL_S)
        while self._inbox:
            message = self._inbox.pop(0)
            self.on_message(bytes(message.payload), message.retain)
        if result != MQTTErrorCode.MQTT_ERR_SUCCESS:
            raise self._failure(
                "closed the connection or stopped answering. "
                "Check that it runs, that mqtt.tls suits its port, and that no other door has this door_id."
            )

    def publish(self, topic: str, payload: str, retain: bool = False) -> ReasonCode:
        """Returns the broker's answer."""
        return self._answer(self._client.publish(topic, payload, qos=1, retain=retain).mid)

    def subscribe(self, topic: str) -> ReasonCode:
        """Subscribes at QoS 0, which is never queued or sent twice, and keeps the sender's retain flag."""
        _, mid = self._client.subscribe(topic, options=SubscribeOptions(qos=0, retainAsPublished=True))
        return self._answer(mid or -1)

    def unsubscribe(self, topic: str) -> None:
        self._client.unsubscribe(topic)

    def _connect(self) -> None:
        section = self._section
        limits: Any = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        limits.MaximumPacketSize = MAX_PACKET_BYTES
        try:
            if section.tls:
                self._client.tls_set_context(client_context(section.ca_file))
            self._client.connect(section.host, self._port, KEEPALIVE_S, clean_start=True, properties=limits)
        except ssl.SSLCertVerificationError as error:
            raise self._failure(
                f"has a certificate that is not trusted: {error.verify_message.rstrip('.')}. "
                "Check mqtt.ca_file, mqtt.host and the door's clock."
            ) from None
        except (OSError, UnicodeError) as error:
            raise self._failure(f"cannot be reached: {error}. Check mqtt.host, port and tls.") from None
        answer = self._answer(0)
        if str(answer) in _CREDENTIALS_REFUSED:
            raise LoginRefusedError("The broker refused the login. Check mqtt.username and the password.")
        if answer.is_failure:
            raise self._failure(f"refused the connection: {answer}. It must speak MQTT 5.")

    def _answer(self, mid: int) -> ReasonCode:
        deadline_s = time.monotonic() + KEEPALIVE_S
        while mid not in self._answers:
            if time.monotonic() > deadline_s:
                raise self._failure(f"did not answer within {KEEPALIVE_S} s. Check it and the network.")
            try:
                self.poll()
            except PalmlockError:
                if mid not in self._answers:  # a refusal and the hang-up come together
                    raise
        return self._answers.pop(mid)

    def _failure(self, text: str) -> PalmlockError:
        return PalmlockError(f"The broker at {self._section.host}, port {self._port}, {text}")

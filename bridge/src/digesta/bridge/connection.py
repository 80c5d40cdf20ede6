"""One MQTT connection, driven by the event loop.

A connection is never reopened, so an old packet id cannot acknowledge a new message.
"""

import asyncio
import contextlib
import secrets
import socket
import ssl
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from paho.mqtt import client as mqtt
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from digesta.bridge import clock
from digesta.bridge.endpoint import Endpoint
from digesta.bridge.messages import Message

SESSION_EXPIRY_SECONDS = 14 * 86_400
BUFFER_MESSAGES = 1000
BUFFER_BYTES = 16 * 2**20
HUNG_UP = "the broker closed the connection"
NO_ANSWER = "the broker does not answer"


@dataclass(frozen=True)
class Session:
    subscriptions: tuple[str, ...] = ()
    client_id: str = field(default_factory=lambda: f"digesta{secrets.token_hex(8)}")
    durable: bool = False
    """The broker queues messages while we are away, and keeps each until `acknowledge`."""
    will: Callable[[], tuple[str, bytes]] | None = None
    """Gives the topic and payload that the broker retains if the connection breaks."""


class Connection:
    def __init__(self, session: Session, mqtt5: bool) -> None:
        self.session_present, self.mqtt5 = False, mqtt5
        self.lost: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        """Resolves to the reason."""
        self._loop = asyncio.get_running_loop()
        self._session = session
        self._socket: socket.socket | None = None
        self._ready, self._arrived = asyncio.Event(), asyncio.Event()
        self._waiting: list[Message] = []
        self._waiting_bytes = 0
        self._unacknowledged: dict[int, asyncio.Future[bool]] = {}
        self._client = mqtt.Client(
            CallbackAPIVersion.VERSION2,
            session.client_id,
            clean_session=None if mqtt5 else not session.durable,
            protocol=mqtt.MQTTv5 if mqtt5 else mqtt.MQTTv311,
            reconnect_on_failure=False,
            manual_ack=session.durable,
        )

    async def open(
        self, endpoint: Endpoint, keepalive_seconds: int, patience_seconds: float | None
    ) -> None:
        """Returns once the broker has confirmed the subscriptions."""
        dialled: Future[Any] = Future()
        # A daemon, because a handshake with a dead host must not hold up the process's exit.
        arguments = (endpoint, keepalive_seconds, dialled)
        threading.Thread(target=self._dial, args=arguments, daemon=True).start()
        self._socket = await asyncio.wrap_future(dialled)
        self._attach()
        self._keep_alive()
        timer = self._loop.call_later(patience_seconds or keepalive_seconds, self.close, NO_ANSWER)
        await self._ready.wait()
        timer.cancel()
        self._raise_if_lost()

    def publish(self, topic: str, payload: bytes, retain: bool = False) -> asyncio.Future[bool]:
        """Send at QoS 1. The result is whether the broker took it."""
        self._raise_if_lost()
        packet_id = self._client.publish(topic, payload, qos=1, retain=retain).mid
        return self._unacknowledged.setdefault(packet_id, self._loop.create_future())

    async def receive(self) -> list[Message]:
        """All messages that wait, and at least one."""
        await self._arrived.wait()
        self._raise_if_lost()
        if self._is_full() and self._socket is not None:
            self._loop.add_reader(self._socket, self._read)
            self._loop.call_soon(self._read)
        messages, self._waiting, self._waiting_bytes = self._waiting, [], 0
        self._arrived.clear()
        return messages

    def acknowledge(self, message: Message) -> None:
        if not self.lost.done():
            self._client.ack(message.packet_id, message.qos)

    def close(self, reason: str = "closed") -> None:
        """Hang up without a goodbye, so that the broker sends the will."""
        if self.lost.done():
            return
        self.lost.set_result(reason)
        self._client.on_socket_close = self._client.on_socket_unregister_write = None
        if self._socket is not None:
            self._detach()
            self._socket.close()
        for future in self._unacknowledged.values():
            if not future.done():
                future.set_result(False)
        self._ready.set()
        self._arrived.set()

    def disconnect(self) -> None:
        """Say goodbye, after all that is still to be written."""
        if not self.lost.done() and self._socket is not None:
            self._client.disconnect()
            self._guarded(self._client.loop_write)
        self.close()

    def _raise_if_lost(self) -> None:
        if self.lost.done():
            raise ConnectionError(self.lost.result())

    def _dial(self, endpoint: Endpoint, keepalive_seconds: int, dialled: Future[Any]) -> None:
        if not dialled.set_running_or_notify_cancel():
            return
        client, options = self._client, dict[str, Any]()
        try:
            client.username_pw_set(endpoint.username, endpoint.password)
            if endpoint.tls is not None:
                client.tls_set_context(endpoint.tls)
            if self._session.will is not None:
                client.will_set(*self._session.will(), qos=1, retain=True)
            if self.mqtt5 and self._session.durable:
                properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
                properties.SessionExpiryInterval = SESSION_EXPIRY_SECONDS
                options = {"clean_start": False, "properties": properties}
            client.connect(endpoint.host, endpoint.port, keepalive_seconds, **options)
            dialled.set_result(client.socket())
        except Exception as error:
            dialled.set_exception(ConnectionError(str(error)))

    def _attach(self) -> None:
        client, link = self._client, self._socket
        if link is None:
            raise ConnectionError(HUNG_UP)
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.on_connect, client.on_disconnect = self._on_connect, self._on_disconnect
        client.on_subscribe, client.on_publish = self._on_subscribe, self._on_publish
        client.on_message = self._on_message
        client.on_socket_close = lambda *_: self._detach()
        client.on_socket_register_write = lambda *_: self._loop.add_writer(link, self._write)
        client.on_socket_unregister_write = lambda *_: self._stop_writing()
        self._loop.add_reader(link, self._read)

    def _stop_writing(self) -> None:
        if self._socket is not None:
            self._loop.remove_writer(self._socket)

    def _detach(self) -> None:
        with contextlib.suppress(ValueError):  # The socket is closed and was detached before.
            self._stop_writing()
            if self._socket is not None:
                self._loop.remove_reader(self._socket)

    def _guarded(self, action: Callable[[], object]) -> None:
        """Whatever goes wrong ends the connection, which must never live on deaf."""
        try:
            if not self.lost.done():
                action()
        except Exception as error:
            self.close(f"{type(error).__name__}: {error}")

    def _keep_alive(self) -> None:
        self._guarded(self._client.loop_misc)
        if not self.lost.done():
            self._loop.call_later(0.5, self._keep_alive)

    def _write(self) -> None:
        self._guarded(self._client.loop_write)

    def _read(self) -> None:
        if self.lost.done() or self._socket is None:
            return
        # Take what has come in one go, so that it can share a commit.
        while not (self._is_full() or self.lost.done()):
            before = len(self._waiting)
            self._guarded(self._client.loop_read)
            # TLS may hold decrypted bytes of which the selector knows nothing.
            decrypted = isinstance(self._socket, ssl.SSLSocket) and self._socket.pending()
            if len(self._waiting) == before and not decrypted:
                return
        if not self.lost.done():
            self._loop.remove_reader(self._socket)

    def _is_full(self) -> bool:
        return len(self._waiting) >= BUFFER_MESSAGES or self._waiting_bytes >= BUFFER_BYTES

    def _on_connect(
        self, client: mqtt.Client, _: Any, flags: mqtt.ConnectFlags, reason: ReasonCode, __: Any
    ) -> None:
        self.session_present = flags.session_present
        if reason.is_failure:
            self.close(str(reason))
        elif self._session.subscriptions:
            client.subscribe([(name, self._options(name)) for name in self._session.subscriptions])
        else:
            self._ready.set()

    def _options(self, topic: str) -> Any:
        # The broker's own counters matter only as they are now, and must be sent on every connect.
        qos = 0 if topic.startswith("$SYS/") else 1
        return SubscribeOptions(qos=qos, retainHandling=qos) if self.mqtt5 else qos

    def _on_subscribe(self, _: Any, __: Any, ___: int, codes: list[ReasonCode], ____: Any) -> None:
        for topic, code in zip(self._session.subscriptions, codes, strict=True):
            if code.is_failure and not topic.startswith("$SYS/"):
                self.close(f"the subscription to {topic} was refused: {code}")
        self._ready.set()

    def _on_disconnect(self, _: Any, __: Any, ___: Any, reason: ReasonCode, ____: Any) -> None:
        unexplained = reason == "Unspecified error" or not reason.is_failure
        self.close(HUNG_UP if unexplained else str(reason))

    def _on_publish(self, _: Any, __: Any, packet_id: int, reason: ReasonCode, ___: Any) -> None:
        future = self._unacknowledged.pop(packet_id, None)
        if future is not None and not future.done():
            future.set_result(not reason.is_failure)

    def _on_message(self, _: Any, __: Any, got: mqtt.MQTTMessage) -> None:
        delivery = bool(got.retain), bool(got.dup), got.mid, got.qos
        self._waiting.append(Message(got.topic, bytes(got.payload), clock.now_ms(), *delivery))
        self._waiting_bytes += len(got.payload)
        self._arrived.set()

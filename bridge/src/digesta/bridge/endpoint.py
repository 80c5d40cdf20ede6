"""Where the broker is and how to prove who we are: addresses, TLS and credentials."""

import ipaddress
import os
import ssl
from dataclasses import dataclass, field
from pathlib import Path

from digesta.base.errors import InputError
from digesta.formats.bus_settings import Bus, split_address


@dataclass(frozen=True)
class Endpoint:
    host: str
    port: int
    tls: ssl.SSLContext | None
    username: str | None
    password: str | None = field(repr=False)

    @classmethod
    def of(cls, bus: Bus) -> "Endpoint":
        host, port = bus.address
        if not (bus.tls or bus.allow_plaintext or is_loopback(host)):
            raise InputError(
                f"The broker {host} is on another machine and TLS is off. Set tls = true in "
                "[bus], or give --allow-plaintext if the network is private."
            )
        username = bus.username or os.environ.get("DIGESTA_MQTT_USERNAME") or None
        password = _password(bus)
        if password and not username:
            raise InputError(
                "There is a broker password but no user. Set username in [bus], "
                "or DIGESTA_MQTT_USERNAME."
            )
        return cls(host, port, _tls_context(bus) if bus.tls else None, username, password)


def parse_address(address: str, default_port: int, option: str) -> tuple[str, int]:
    try:
        return split_address(address, default_port)
    except ValueError as error:
        raise InputError(f"{option}: {error}.") from None


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _password(bus: Bus) -> str | None:
    path = bus.password_file or os.environ.get("DIGESTA_MQTT_PASSWORD_FILE")
    if not path:
        return os.environ.get("DIGESTA_MQTT_PASSWORD") or None
    try:
        return Path(path).read_text("utf-8-sig").rstrip("\r\n") or None
    except UnicodeError:
        raise InputError(f"{path}: save the broker password as UTF-8.") from None
    except OSError as error:
        raise InputError(f"{path}: cannot read the broker password: {error.strerror}.") from None


def _tls_context(bus: Bus) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=bus.ca_file)
        if bus.certificate_file:
            # Without a password here, an encrypted key would make a service wait at a prompt.
            context.load_cert_chain(bus.certificate_file, bus.key_file, password="")
    except OSError as error:
        files = (bus.ca_file, bus.certificate_file, bus.key_file)
        raise InputError(
            f"Cannot load {', '.join(str(file) for file in files if file)}: {error}. "
            "Give PEM files, and a key without a passphrase."
        ) from None
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    return context

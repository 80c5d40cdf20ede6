"""A process's Prometheus registry, and the HTTP listener that serves it."""

import contextlib
import errno
from collections.abc import Iterator
from importlib.metadata import version

import structlog
from prometheus_client import (
    CollectorRegistry,
    Gauge,
    ProcessCollector,
    disable_created_metrics,
    start_http_server,
)

from digesta.base.errors import InputError
from digesta.bridge.endpoint import is_loopback, parse_address

VERSION = version("digesta")

log = structlog.get_logger()


def new_registry() -> CollectorRegistry:
    """A private one, so that several nodes can share a process."""
    disable_created_metrics()  # type: ignore[no-untyped-call]
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    build = Gauge("digesta_build_info", "The version of digesta.", ["version"], registry=registry)
    build.labels(VERSION).set(1)
    return registry


@contextlib.contextmanager
def serving(registry: CollectorRegistry, address: str | None, usual_port: int) -> Iterator[str]:
    """Gives the URL. If no address is given and the usual port is taken, a free one serves."""
    host, port = parse_address(address or "127.0.0.1", usual_port, "--metrics")
    try:
        server, _ = start_http_server(port, host, registry)
    except OSError as error:
        if address is not None or error.errno != errno.EADDRINUSE:
            raise InputError(
                f"Cannot serve metrics at {host}:{port}: {error.strerror}. "
                "Give another address with --metrics."
            ) from None
        log.warning("the usual metrics port is taken; name one with --metrics", port=port)
        server, _ = start_http_server(0, host, registry)
    if not is_loopback(host):
        log.warning("the metrics have no authentication and are open to the network", host=host)
    url = f"http://{f'[{host}]' if ':' in host else host}:{server.server_port}/metrics"
    log.info("serving metrics", url=url)
    try:
        yield url
    finally:
        server.shutdown()
        server.server_close()

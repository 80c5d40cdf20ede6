"""Finding, locking and opening a plant's store, and setting a bad one aside."""

import fcntl
import os
import sqlite3
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

import structlog

from digesta.base.errors import InputError
from digesta.bridge.progress import Progress
from digesta.bridge.store import Store, is_damage
from digesta.formats.bus_settings import Bus

log = structlog.get_logger()


def default_folder(bus: Bus) -> Path:
    """A stream has a folder of its own, so that a twin never touches a live plant's history."""
    state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "digesta"
    folder = Path(os.environ.get("STATE_DIRECTORY", "").split(":")[0] or state)
    host, port = bus.address
    return folder / "streams" / f"{host}-{port}" if bus.clock == "stream" else folder


def store_path(folder: Path, plant: str) -> Path:
    return folder / f"{plant}.sqlite"


def lock(path: Path) -> IO[bytes]:
    """Held until it is closed or the process ends."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.with_suffix(".lock").open("ab")
    except OSError as error:
        raise InputError(
            f"Cannot keep a store in {path.parent}: {error.strerror}. Give another with --store."
        ) from None
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise InputError(
            f"Another node is using {path}. Stop it, or give another --store."
        ) from None
    return file


def open_store(path: Path, blank: Progress, damaged: bool = False) -> Store:
    """The store, or a new one if it is damaged or its stream has ended."""
    if not damaged:
        try:
            store = Store(path, blank)
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            log.error("the store is damaged", path=str(path), cause=str(error))
        else:
            return _resumed(store, blank)
    set_aside(path, "damaged")
    store = Store(path, blank)
    store.faults["corrupt"] += 1
    return store


def _resumed(store: Store, blank: Progress) -> Store:
    if store.progress.ended:
        store.close()
        store.path.unlink()
        return Store(store.path, blank)
    check_layout(store, blank, "Restore the plant file, or give --reset to start a new run.")
    return store


def check_layout(store: Store, blank: Progress, remedy: str) -> None:
    if (store.progress.layout, store.progress.step_ms) != (blank.layout, blank.step_ms):
        store.close()
        raise InputError(
            f"{store.path} was written for other states or another step length than the plant "
            f"file has now. {remedy}"
        )


def set_aside(path: Path, why: str) -> None:
    """Rename the store and its write-ahead log. Nothing is deleted."""
    aside = f"{path}.{why}-{datetime.now(UTC):%Y%m%dT%H%M%S.%f}"
    for suffix in ("-shm", "-wal", ""):
        if (file := Path(f"{path}{suffix}")).exists():
            file.rename(f"{aside}{suffix}")
    if Path(aside).exists():
        log.warning("the store is set aside and a new run starts", path=aside)

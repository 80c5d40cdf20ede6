"""What a message says: the entries or the tick in it, on digesta's topics or a gateway's."""

import re
from typing import Any

from digesta.base.times import MS_PER_DAY
from digesta.bridge import fields
from digesta.bridge.entries import Entry, Invalid, Tick
from digesta.bridge.mapping import Mapper
from digesta.bridge.messages import (
    Rejected,
    brief,
    check_count,
    check_size,
    checked_map,
    is_msgpack_map,
    parse_input,
    topic,
)
from digesta.formats.channels import Feed
from digesta.formats.plant_file import PlantFile

LONGEST_DOSE_DAYS = 31


class Decoder:
    def __init__(self, config: PlantFile) -> None:
        self._config, self._channels = config, config.channels
        self._prefix, self._mapper = topic(config.name, "in/"), Mapper(config.bus.mappings)

    @property
    def subscriptions(self) -> tuple[str, ...]:
        mapped = (entry.topic for entry in self._config.bus.mappings)
        return tuple(dict.fromkeys([f"{self._prefix}#", *mapped]))

    def read(self, name: str, payload: bytes) -> Tick | list[Entry | Invalid]:
        """Raises Rejected if nothing in the message can be read."""
        check_size(payload)
        try:
            if name.startswith(self._prefix):
                return self._own(name.removeprefix(self._prefix), payload)
            return self._mapper.read(name, payload)
        except Rejected:
            raise
        except ValueError as error:
            raise Rejected("malformed", str(error)) from None

    def _own(self, tail: str, payload: bytes) -> Tick | list[Entry | Invalid]:
        kind, _, channel = tail.partition("/")
        if kind != "reading" and tail not in ("readings", "lab", "feed", "tick"):
            raise Rejected(
                "unmapped", "the topics are reading/<channel>, readings, lab, feed, tick"
            )
        document = parse_input(payload, is_msgpack_map(payload))
        if kind == "reading" and not isinstance(document, dict):
            document = {"value": document}
        message = checked_map(document)
        if kind == "tick":
            return _tick(message)
        if kind == "feed":
            return [self._dose(message)]
        if kind == "reading":
            return self._values(message, {channel: _required(message, "value")})
        if kind == "lab":
            _required(message, "t")
        return self._values(message, _required(message, "values"), is_lab=kind == "lab")

    def _values(
        self, message: dict[str, Any], values: Any, is_lab: bool = False
    ) -> list[Entry | Invalid]:
        stds = (message.get("std") or {}) if is_lab else {}
        if not (isinstance(values, dict) and isinstance(stds, dict)):
            raise ValueError("values and std must be maps from channel to number")
        check_count(len(values))
        t_ms = None if message.get("t") is None else fields.time_ms(message["t"])
        sample = Entry("", t_ms, None, _revision(message), _id(message) if is_lab else None)
        ok = message.get("ok", True)
        return [self._value(sample, name, raw, stds.get(name), ok) for name, raw in values.items()]

    def _value(self, sample: Entry, channel: str, raw: Any, std: Any, ok: Any) -> Entry | Invalid:
        if channel not in self._channels:
            return Invalid(None, f"the plant has no channel {brief(channel)}")
        try:
            if ok != True:  # noqa: E712 - PLCs send 1.
                raise ValueError(f"ok is {brief(ok)}")
            if std is not None and fields.number(std) <= 0:
                raise ValueError(f"std is {brief(std)}, but must be above 0")
            value = None if raw is None and sample.rev else fields.number_or_text(raw)
        except ValueError as error:
            return Invalid(channel, str(error))
        return sample._replace(channel=channel, value=value, std=std and float(std))

    def _dose(self, message: dict[str, Any]) -> Entry | Invalid:
        name, t_ms = _required(message, "substrate"), fields.time_ms(_required(message, "t"))
        end_ms = t_ms if message.get("t_end") is None else fields.time_ms(message["t_end"])
        rev, dose_id = _revision(message), _id(message)
        feeds = [feed for feed in self._config.feeds if feed.name in self._channels]
        feeds = [f for f in feeds if f.name == name] or [f for f in feeds if f.substrate == name]
        if len(feeds) != 1:
            return Invalid(None, f"{brief(name)} names {len(feeds)} reported feeds, not one")
        try:
            if not 0 <= end_ms - t_ms <= LONGEST_DOSE_DAYS * MS_PER_DAY:
                raise ValueError(f"t_end must be from t to {LONGEST_DOSE_DAYS} days after it")
            mass_t = self._mass_t(message, feeds[0], may_withdraw=rev > 0)
        except ValueError as error:
            return Invalid(feeds[0].name, str(error))
        return Entry(feeds[0].name, t_ms, mass_t, rev, dose_id, end_ms=end_ms)

    def _mass_t(self, message: dict[str, Any], feed: Feed, may_withdraw: bool) -> float | None:
        given = [key for key in ("mass_kg", "volume_m3") if message.get(key) is not None]
        if not given and may_withdraw and ("mass_kg" in message or "volume_m3" in message):
            return None
        if len(given) != 1:
            raise ValueError("give either mass_kg or volume_m3")
        amount = fields.number_or_text(message[given[0]])
        if amount < 0:
            raise ValueError(f"{given[0]} is {amount:g}, below 0")
        kg_each = 1 if given == ["mass_kg"] else self._config.substrate(feed).density_kg_m3
        return amount * kg_each / 1000


def _tick(message: dict[str, Any]) -> Tick:
    if (start := message.get("start")) is None:
        return Tick(fields.time_ms(_required(message, "t")), message.get("id"))
    if not (isinstance(start, str) and re.fullmatch(r"[A-Za-z0-9_.-]{1,64}", start)):
        raise ValueError(f"start is {brief(start)}, but must be 1 to 64 of A-Z a-z 0-9 _ . -")
    return Tick(0, start=start)


def _required(message: dict[str, Any], key: str) -> Any:
    if key not in message or (key == "t" and message[key] is None):
        raise ValueError(f"the message has no {key}")
    return message[key]


def _revision(message: dict[str, Any]) -> int:
    rev = message.get("rev") or 0
    if type(rev) is not int or not 0 <= rev < 2**63:
        raise ValueError(f"rev is {brief(rev)}, but must be a whole number from 0")
    return rev


def _id(message: dict[str, Any]) -> str | None:
    given = message.get("id")
    if given is None:
        return None
    if type(given) not in (str, int) or len(text := str(given)) > 128:
        raise ValueError(f"id is {brief(given)}, but must be text of at most 128 characters")
    return text.encode("unicode_escape").decode()

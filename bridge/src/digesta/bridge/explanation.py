"""What the node would make of a message, in words, for `digesta check`."""

from digesta.base.errors import InputError
from digesta.base.times import rfc3339
from digesta.bridge.decoding import Decoder
from digesta.bridge.entries import Entry, Invalid, Tick
from digesta.bridge.messages import Rejected
from digesta.formats.plant_file import PlantFile


def explain(config: PlantFile, topic: str, payload: bytes) -> list[str]:
    """A line for each value that the node would find in this message."""
    try:
        content = Decoder(config).read(topic, payload)
    except Rejected as error:
        raise InputError(
            f"{topic}: the node would reject this as {error.reason}: {error}."
        ) from None
    if isinstance(content, Tick):
        return [f"tick at {rfc3339(content.t_ms)}" if content.start is None else "a new stream"]
    return [_describe(item, config) for item in content]


def _describe(item: Entry | Invalid, config: PlantFile) -> str:
    if isinstance(item, Invalid):
        return f"{item.channel or 'a value'} is not used: {item.why}"
    when = "its time of arrival" if item.t_ms is None else rfc3339(item.t_ms)
    if item.value is None:
        return f"{item.channel} at {when} is withdrawn"
    unit = config.channels[item.channel].unit if item.end_ms is None else "t, as one dose"
    return f"{item.channel} = {item.value:.12g} {unit}".rstrip() + f" at {when}"

"""Feed mutated messages to a node's intake, mappings and filter, and to the exporter."""

import argparse
import copy
import json
import logging
import math
import random
import tempfile
import time
from collections import Counter
from pathlib import Path

import msgpack
from prometheus_client import generate_latest

from digesta.bridge.collector import OutputCollector, Snapshot
from digesta.bridge.exporter import Exporter
from digesta.bridge.intake import OUTCOMES, REJECTIONS
from digesta.bridge.messages import Message
from digesta.bridge.outputs import layout_fields
from digesta.cli.console import configure_logging
from tests.bridge.desk import Desk
from tests.bridge.plants import HOUR, START, quick_plant, rows, ticked

LOCAL = {"time": "/when", "time_zone": "Europe/Berlin"}
MAPPINGS = [
    {"topic": "plc/text", "channel": "ph", "format": "text", "decimal_comma": True},
    {"topic": "plc/local", "channel": "ts", "value": "/x", **LOCAL},
    {
        "topic": "plc/local",
        "channel": "ph",
        "value": "/x",
        "time_format": "%d.%m.%Y %H:%M",
        **LOCAL,
    },
    {"topic": "plc/+/packed", "channel": "feed_maize", "format": "msgpack", "dose": True}
    | {"value": "/0", "time": "/1", "time_unit": "ns", "scale": 1e-3},
    {"topic": "plc/list", "channel": "q_gas", "records": "/metrics", "match": {"/name": "gas"}}
    | {"value": "/fields/v", "time": "/t", "quality": "/q", "good": [192]},
]
ODD = [
    *(None, True, False, 0, -1, 7, 0.5, 5e-324, 1e-200, 1e299, 1e308, 2**63, 2**64 - 1, 10**400),
    *(float("nan"), float("inf"), "", "7", "1e999", "7,5", "٧", "\ud800", "\0", "a" * 300, "ph"),
    *(
        "0001-01-01T00:00:00",
        "9999-12-31T23:59:59-23:59",
        "2023-10-29T02:30:00",
        "15.11.2023 01:00",
    ),
    *([], {}, [[]], {"": {}}, b"\xff", msgpack.ExtType(5, b"x"), msgpack.Timestamp(1), [1] * 1001),
]
KEYS = ["v", "t", "t_end", "id", "rev", "ok", "std", "value", "values", "start", "volume_m3", "fos"]


def sound_messages(t):
    dose = {"id": t, "t": t, "t_end": t + 60, "substrate": "feed_maize", "mass_kg": 400, "rev": 1}
    return [
        ("readings", {"t": t, "values": {"ph": 7.4, "q_gas": 1900, "feed_maize": 4}}),
        ("reading/q_ch4", {"t": t, "value": 1000, "ok": True, "rev": 0}),
        ("reading/ph", 7.4),
        ("lab", {"id": t, "t": t, "values": {"fos": 2000, "tac": 9000}, "std": {"fos": 90}}),
        ("feed", dose),
        ("tick", {"t": t - HOUR, "id": 1}),
        ("/plc/text", "7,4"),
        ("/plc/local", {"x": 11, "when": "2023-11-15 01:00"}),
        ("/plc/1/packed", [400, t * 10**9]),
        ("/plc/list", {"metrics": [{"name": "gas", "fields": {"v": 1900}, "t": t, "q": 192}]}),
    ]


def mutated(value, rng):
    if not (isinstance(value, dict | list) and value) or rng.random() < 0.05:
        return rng.choice(ODD)
    value = copy.copy(value)
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.15:
        del value[key]
    elif isinstance(value, dict) and rng.random() < 0.25:
        value[rng.choice(KEYS)] = rng.choice(ODD)
    else:
        value[key] = mutated(value[key], rng)
    return value


def payload_of(value, rng):
    for _ in range(rng.randrange(3)):
        value = mutated(value, rng)
    try:
        data = msgpack.packb(value) if rng.random() < 0.4 else json.dumps(value).encode()
    except (TypeError, ValueError, OverflowError):
        data = rng.randbytes(rng.randrange(40))
    while rng.random() < 0.25:
        place, piece = rng.randrange(len(data) + 1), rng.randbytes(rng.randrange(3))
        data = data[:place] + piece * rng.choice([1, 1, 1, 2000]) + data[place + rng.randrange(3) :]
    return data.strip(b'"') if isinstance(value, str) else data


def series(registry):
    return {line.rsplit(b" ", 1)[0] for line in generate_latest(registry).splitlines()}


def fuzz(folder, seconds, rounds, seed):
    rng, deadline, counts = random.Random(seed), time.process_time() + seconds, Counter()
    desk = Desk(quick_plant(mappings=MAPPINGS), folder)
    exporter, registry = Exporter(desk.config.bus, ["benchmark"]), desk.node_metrics.registry
    status = {"state": "online", "t_wall": START}

    def outputs():
        return {"layout": layout_fields(desk.estimator), **desk.ledger.recorder.latest}

    registry.register(OutputCollector(lambda: [Snapshot("benchmark", "online", outputs())]))
    desk.send(*ticked(rows(1))).settle()
    before = series(registry)
    while time.process_time() < deadline and counts["rounds"] < rounds:
        counts["rounds"] += 1
        desk.send(("tick", {"start": f"round{counts['rounds']}"}), *ticked(rows(1)))
        for t in range(START + HOUR, START + 4 * HOUR, HOUR):
            chosen = rng.choices(sound_messages(t), k=rng.choice([5, 50, 500]))
            desk.send(*((name, payload_of(value, rng)) for name, value in chosen))
            if job := desk.send(("tick", {"t": t})).plan(most_steps=3):
                desk.finish(job)
            desk.store.db.execute("DELETE FROM outbox")
            counts["messages"] += len(chosen)
        for name, value in [*outputs().items(), ("status", status)] * 3:
            exporter.take(Message(f"digesta/benchmark/out/{name}", payload_of(value, rng)))
        generate_latest(exporter.registry)
        assert series(registry) == before
    counts["steps"] = desk.metric("steps_total")
    counts |= {outcome: desk.metric("inputs_total", outcome=outcome) for outcome in OUTCOMES}
    counts |= {why: desk.metric("messages_rejected_total", reason=why) for why in REJECTIONS}
    return {name: int(count) for name, count in counts.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600, help="of processor time")
    parser.add_argument("--rounds", type=int, default=math.inf, help="to end sooner")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    configure_logging(logging.ERROR)
    with tempfile.TemporaryDirectory() as scratch:
        print(fuzz(Path(scratch), options.seconds, options.rounds, options.seed))

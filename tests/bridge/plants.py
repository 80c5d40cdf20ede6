"""A quick plant, readings for it, and the plain offline run that the node must equal."""

import json
import tomllib

import numpy as np
import tomlkit

from digesta.estimator import Estimator
from digesta.estimator.readings import Reading, group_steps
from digesta.formats.plant_file import example_text, parse_plant

HOUR = 3600
START = 1_700_006_400
"""Midnight, UTC."""
TYPICAL = {"q_gas": 1900, "q_ch4": 1020, "ph": 7.45}


def example_tables():
    return tomllib.loads(example_text("benchmark"))


def tables(name="benchmark", step_minutes=60, **bus):
    """The benchmark plant with the smallest prior, on the stream clock."""
    plant = example_tables()
    plant["filter"] |= {"prior_members": 16, "hypotheses": 1}
    bus = {"clock": "stream", "coalesce_seconds": 0, **bus}
    return plant | {"name": name, "step_minutes": step_minutes, "bus": bus}


def quick_plant(*arguments, **settings):
    return parse_plant(tables(*arguments, **settings))


def plant_file(folder, *arguments, **settings):
    plant = tables(*arguments, **settings)
    path = folder / f"{plant['name']}.toml"
    path.write_text(tomlkit.dumps(plant))
    return path


def rows(count, start=START, step=HOUR, seed=0):
    """The payloads of `in/readings`, one a step."""
    rng = np.random.default_rng(seed)
    spread = {"q_gas": 50, "q_ch4": 35, "ph": 0.02}
    return [
        {
            "t": start + number * step,
            "values": {name: rng.normal(TYPICAL[name], spread[name]) for name in TYPICAL}
            | {"feed_maize": rng.uniform(4, 5.5)},
        }
        for number in range(count)
    ]


def ticked(payloads):
    """Each row followed by its tick, as (topic after `in/`, payload)."""
    return [sent for row in payloads for sent in (("readings", row), ("tick", {"t": row["t"]}))]


def as_bytes(payload):
    return payload if isinstance(payload, bytes) else json.dumps(payload).encode()


def offline(config, payloads, doses=(), first=None, last=None):
    """{t: (mean, std, nis)} from the estimator alone, with no node and no store."""
    inputs = [
        Reading(round(row["t"] * 1000), name, value, row.get("std", {}).get(name))
        for row in payloads
        for name, value in row["values"].items()
    ]
    inputs = sorted([*inputs, *doses], key=lambda item: item.t_ms)
    batches = group_steps(inputs, config.step_ms, first and first * 1000, last and last * 1000)
    return numbers(estimate for _, estimate in Estimator(config).run(batches))


def numbers(estimates):
    return {e.t_ms // 1000: (e.mean.tolist(), e.std.tolist(), e.nis) for e in estimates}


class Outputs:
    """What a consumer sees. It fails if one (run, t, rev) names two payloads on a topic."""

    def __init__(self):
        self.by_topic = {}
        self._payloads = {}
        self._last = {}
        self.clashes = []

    def add(self, name, message):
        if "rev" in message:
            key = (name, message["run"], message["t"], message["rev"])
            if key in self._payloads:
                if self._payloads[key] != message:
                    self.clashes.append(key)
                return
            self._payloads[key] = message
        if name in ("estimate", "revision"):
            known = self._last.get((message["run"], message["t"]))
            if known is None or known["rev"] < message["rev"]:
                self._last[message["run"], message["t"]] = message
        self.by_topic.setdefault(name, []).append(message)

    def __getitem__(self, name):
        return list(self.by_topic.get(name, ()))

    def last_revisions(self, run=None):
        assert not self.clashes
        last = [m for m in self._last.copy().values() if run in (None, m["run"])]
        return {m["t"]: (m["mean"], m["std"], m["nis"]) for m in last}

    def assert_monotonic(self):
        """Repeats aside, the estimate never goes back and the totals never fall."""
        times = [message["t"] for message in self["estimate"]]
        totals = [message["totals"]["step"] for message in self["diagnostics"]]
        for series in (times, *zip(*totals, strict=True)):
            assert list(series) == sorted(series)

"""The node, the simulator and the exporter through Mosquitto, with the `benchmark` plant.

python -m tests.benchmarks.bus
python -m tests.benchmarks.bus --only backlog --sizes small usual

A year at five-minute steps is in bus_soak.py.
"""

import argparse
import asyncio
import contextlib
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

import tomlkit

from digesta.bridge.client import connect
from digesta.bridge.connection import Session
from digesta.bridge.messages import decode, encode, topic
from digesta.formats.bus_settings import Bus
from tests.benchmarks.commands import SIZES, memory_mb
from tests.bridge.live import Process
from tests.bridge.plants import START, example_tables, rows, ticked
from tests.mosquitto import Mosquitto, wait_for
from tests.programs import digesta

STEP = 300
DAY_STEPS = 288
ANY_PORT = ("--metrics", "127.0.0.1:0")


class Bench:
    """A client that sends to the plants of a node and follows their newest estimates."""

    def __init__(self, link):
        self.link, self.newest, self.online = link, {}, set()

    async def send(self, plant, messages):
        for name, payload in messages:
            sent = self.link.publish(topic(plant, f"in/{name}"), encode(payload))
        await sent

    async def until(self, condition):
        while not condition():
            for message in await self.link.receive():
                _, plant, _, name = message.topic.split("/")
                fields = decode(message.payload)
                if name == "estimate":
                    self.newest[plant] = (fields["t"], fields["rev"])
                elif fields["state"] == "online":
                    self.online.add(plant)

    async def step(self, plants, data):
        """The seconds until every plant has estimated the last of these rows."""
        started, wanted = time.perf_counter(), (data[-1]["t"], 0)
        await asyncio.gather(
            *(self.send(plant, ticked(data)) for plant in plants),
            self.until(lambda: all(self.newest.get(plant) == wanted for plant in plants)),
        )
        return time.perf_counter() - started


@contextlib.asynccontextmanager
async def bench_with(folder, plants, step=STEP, **settings):
    """Gives the client, the node, and the command that started the node."""
    (folder / "plants").mkdir(parents=True)
    with Mosquitto(folder) as broker:
        bus = {"broker": broker.address, "clock": "stream", **settings}
        for name in plants:
            tables = example_tables() | {"name": name, "step_minutes": step / 60, "bus": bus}
            (folder / "plants" / f"{name}.toml").write_text(tomlkit.dumps(tables))
        flags = ("node", "--config", folder / "plants", "--store", folder, *ANY_PORT)
        session = Session((topic("+", "out/estimate"), topic("+", "out/status")))
        with Process(folder, *flags) as node:
            async with connect(Bus(broker=broker.address), session) as link:
                bench = Bench(link)
                await bench.until(lambda: len(bench.online) == len(plants))
                yield bench, node, flags


async def one_plant(folder, days, step):
    """A stream at full speed, then 100 single steps, then a lab result as old as the stream."""
    data, figures = rows(round(days * 86_400 / step) + 101, step=step), {}
    async with bench_with(folder, ["one"], step) as (bench, node, _):
        await bench.step(["one"], data[:1])
        figures["steps_per_s"] = (len(data) - 101) / await bench.step(["one"], data[1:-100])
        waits = []
        for row in data[-100:]:
            await bench.send("one", [("readings", row)])
            await asyncio.sleep(0.02)
            started = time.perf_counter()
            await bench.send("one", [("tick", {"t": row["t"]})])
            await bench.until(lambda: bench.newest["one"][0] == row["t"])  # noqa: B023
            waits.append(1000 * (time.perf_counter() - started))
        figures["tick_to_estimate_median_ms"] = statistics.median(waits)
        figures["tick_to_estimate_p95_ms"] = statistics.quantiles(waits, n=20)[-1]

        lab = {"id": 1, "t": data[-1]["t"] - days * 86_400, "values": {"fos": 2500}}
        started = time.perf_counter()
        await bench.send("one", [("lab", lab)])
        await bench.until(lambda: bench.newest["one"][1] == 1)
        figures["rewind_s"] = time.perf_counter() - started
        return figures | {"memory_mb": memory_mb(node.process.pid)}


async def backlog(folder, count):
    """Messages of one reading each, queued at the broker while the node is away."""
    async with bench_with(folder, ["one"]) as (bench, node, flags):
        node.stop()
        for first in range(0, count, 1000):
            numbers = range(first, min(first + 1000, count))
            await bench.send(
                "one", [("reading/ph", {"t": START + n, "value": 7.4}) for n in numbers]
            )
        with Process(folder, *flags) as node:
            while not node.metric("mqtt_connected"):
                await asyncio.sleep(0.02)
            started, taken, slowest, most_mb = time.perf_counter(), 0, 0, 0
            already = node.metric("inputs_total", outcome="accepted")
            while taken < count:
                await asyncio.sleep(min(0.25, count / 100_000))
                asked = time.perf_counter()
                taken = node.metric("inputs_total", outcome="accepted")
                slowest = max(slowest, time.perf_counter() - asked)
                most_mb = max(most_mb, memory_mb(node.process.pid))
            rate = (count - already) / (time.perf_counter() - started)
    return {"messages_per_s": rate, "slowest_scrape_s": slowest, "memory_mb": most_mb}


async def simulator(folder, days):
    """The whole of `digesta simulate`, which ends once the node has estimated its last step."""
    async with bench_with(folder, ["one"], step=3600) as (_, node, _):
        started, flags = time.perf_counter(), ("--duration-days", days, "--speed-up", "inf")
        digesta("simulate", "--config", folder / "plants/one.toml", *flags).check_returncode()
        return {"seconds": time.perf_counter() - started, "memory_mb": memory_mb(node.process.pid)}


async def fleet(folder, count, rounds=5):
    plants, data = [f"plant{number}" for number in range(count)], rows(rounds + 1, step=STEP)
    async with bench_with(folder, plants) as (bench, node, _):
        first, *later = [await bench.step(plants, [row]) for row in data]
        figures = {"first_step_of_all_s": first, "a_step_of_all_s": statistics.median(later)}
        figures["scrape_s"], figures["memory_mb"] = scraped(node)
        flags = ("exporter", "--config", folder / "plants/plant0.toml", *ANY_PORT)
        with Process(folder, *flags) as exporter:
            wait_for(lambda: exporter.scrape().count("\ndigesta_nis_total{") == count)
            figures["exporter_scrape_s"], figures["exporter_memory_mb"] = scraped(exporter)
    return figures


def scraped(server):
    asked = time.perf_counter()
    server.scrape()
    return time.perf_counter() - asked, memory_mb(server.process.pid)


PARTS = {
    "hourly": (partial(one_plant, step=3600), "days", {"usual": 14}),
    "five-minute": (partial(one_plant, step=STEP), "days", {"small": 0.25, "usual": 14}),
    "simulate": (simulator, "days", {"small": 1, "usual": 14, "large": 140}),
    "backlog": (backlog, "messages", {"small": 2500, "usual": 10_000, "large": 100_000}),
    "fleet": (fleet, "plants", {"small": 2, "usual": 10, "large": 100}),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    options = parser.parse_args()
    for name in options.only:
        part, unit, amounts = PARTS[name]
        for amount in filter(None, map(amounts.get, options.sizes)):
            with tempfile.TemporaryDirectory() as scratch:
                figures = asyncio.run(part(Path(scratch), amount))
            rounded = (f"{key} {round(value, 3)}" for key, value in figures.items())
            print(f"{name}, {amount} {unit}:", ", ".join(rounded), flush=True)


if __name__ == "__main__":
    main()

"""A year of five-minute steps through Mosquitto, watching the node's memory and its store."""

import argparse
import asyncio
import tempfile
from pathlib import Path

from tests.benchmarks.bus import DAY_STEPS, STEP, bench_with
from tests.benchmarks.commands import memory_mb
from tests.bridge.plants import START, rows


async def soak(folder, days, store_mib):
    memories, sizes = [], []
    settings = {"store_mib": store_mib, "coalesce_seconds": 0}
    async with bench_with(folder, ["one"], **settings) as (bench, node, _):
        for day in range(days):
            start = START + day * 86_400
            if day % 7 == 6:
                lab = {"id": day, "t": start - 86_400, "values": {"fos": 2500, "tac": 8900}}
                await bench.send("one", [("lab", lab)])
            await bench.step(["one"], rows(DAY_STEPS, start, STEP, seed=day))
            memories.append(memory_mb(node.process.pid))
            sizes.append(node.metric("store_bytes") / 2**20)
            if day % 30 == 29 or day == days - 1:
                print(f"day {day + 1}: {memories[-1]} MB, store {sizes[-1]:.1f} MiB", flush=True)
        steps, faults = node.metric("steps_total"), node.metric("faults_total")
    print(
        f"{steps:.0f} steps, {faults:.0f} faults, at most {max(memories)} MB, {max(sizes):.1f} MiB"
    )
    assert max(memories) < 500
    assert max(sizes) < store_mib


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--store-mib", type=int, default=64, help="small, so that the cap bites")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(soak(Path(scratch), options.days, options.store_mib))

"""The whole chain on one machine: a simulated plant, a broker and the node."""

import tempfile
from math import inf
from pathlib import Path

from digesta.bridge.demo_broker import embedded_broker
from digesta.bridge.demo_view import View
from digesta.bridge.live_twin import LiveTwin
from digesta.bridge.node import Node
from digesta.bridge.systemd import run_until_stopped
from digesta.formats.bus_settings import Bus
from digesta.formats.filter_settings import History
from digesta.formats.plant_file import PlantFile, load_example
from digesta.simulator.faults import LoadChange
from digesta.twin.experiment import Experiment, Run

PLANT_DAYS_PER_SECOND = 1.0
LONGEST_SECONDS = 24.0
OVERFEEDING = 2.5


def demo_plant() -> PlantFile:
    """The benchmark's plant without its laboratory, so that nothing measures an acid."""
    plant = load_example("benchmark")
    online = tuple(sensor for sensor in plant.sensors if sensor.kind == "online")
    # As an operator would know: it was started about a month ago, straight at its usual load.
    history = History(load_factor=(1, 1), age_days=(25, 35), load_rise_per_week=inf)
    return plant.model_copy(update={"name": "demo", "sensors": online, "history": history})


def demo_experiment(duration_days: float, seed: int) -> Experiment:
    """The plant's kinetics are not the estimator's, and it is overfed for a time."""
    steady = Experiment(
        seed=seed,
        duration_days=duration_days,
        substrate_noise_relative=0.03,
        kinetic_mismatch=0.25,
        ph_drift_per_day=0,
    )
    start_day = duration_days / 5
    end_day = start_day + min(duration_days / 3, 8)
    changes = (LoadChange(OVERFEEDING, start_day), LoadChange(1, end_day))
    return steady.model_copy(update={"load_changes": changes})


def run_demo(experiment: Experiment) -> Run | None:
    """Ctrl-C ends it early, with the steps so far, if there are any."""
    plant, twins = demo_plant(), list[LiveTwin]()
    days_per_second = max(PLANT_DAYS_PER_SECOND, experiment.duration_days / LONGEST_SECONDS)

    async def chain(store: Path) -> None:
        async with embedded_broker() as address:
            bus = Bus(broker=address, clock="stream", protocol="3.1.1")
            config = plant.model_copy(update={"bus": bus})
            async with Node([config], store, "127.0.0.1:0", workers=1) as node:
                with View(config, experiment, node.metrics_url) as view:
                    twins.append(LiveTwin(config, experiment.moments(config), view.show))
                    await twins[0].drive(speed_up=days_per_second * 86_400)

    with tempfile.TemporaryDirectory(prefix="digesta-demo-") as store:
        run_until_stopped(lambda: chain(Path(store)))
    return twins[0].result() if twins and twins[0].answered else None

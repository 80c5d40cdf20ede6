import logging
from pathlib import Path
from typing import Annotated

import typer

from digesta.cli.simulation_options import Seed


def demo(
    duration_days: Annotated[float, typer.Option(help="How long the plant runs.")] = 24,
    out: Annotated[Path, typer.Option(help="The folder for the results.")] = Path("output/demo"),
    seed: Seed = 0,
) -> None:
    """Watch the node track an overfed, simulated plant through a broker of its own."""
    from digesta.bridge.demo import demo_experiment, run_demo
    from digesta.cli.console import configure_logging
    from digesta.estimator import prepare
    from digesta.twin.results import results_folder

    experiment, folder = demo_experiment(duration_days, seed), results_folder(out)
    prepare()
    configure_logging(logging.WARNING)
    if (run := run_demo(experiment)) is None:
        return

    from digesta.twin.report import write_report

    write_report(
        folder, *run, title="Demo", settings={"duration_days": duration_days, "seed": seed}
    )
    print(f"\nThe plot is {folder / 'overview.png'}, and the report {folder / 'report.html'}")

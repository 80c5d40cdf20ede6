from collections.abc import Iterable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from digesta.base.errors import InputError
from digesta.base.processes import usable_cores
from digesta.cli import simulation_options as shared
from digesta.cli.bus_options import AllowPlaintext, on_bus
from digesta.cli.estimator_options import Estimators, Weights
from digesta.cli.options import Config, Example, chosen_plant

if TYPE_CHECKING:
    from digesta.formats.plant_file import PlantFile
    from digesta.simulator.truth import Moment
    from digesta.twin.experiment import Run


def twin(
    config: Config = None,
    example: Example = None,
    out: Annotated[Path, typer.Option(help="The folder for the results.")] = Path(
        "output/twin_experiment"
    ),
    warmup_days: shared.WarmupDays = None,
    duration_days: Annotated[float, typer.Option(help="How long the filter runs.")] = 5,
    dt_hours: Annotated[
        float | None,
        typer.Option(help="The filter's step.", show_default="1.0; with --broker the plant file's"),
    ] = None,
    initial_perturbation_relative: Annotated[
        float, typer.Option(help="The σ of the filter's start about the true state.")
    ] = 0.05,
    substrate_noise_relative: shared.SubstrateNoise = 0.10,
    plot_from_day: Annotated[
        float, typer.Option(help="Where the plots begin. Scores cover the whole run.")
    ] = 0.0,
    seed: shared.Seed = 42,
    kinetic_mismatch: shared.KineticMismatch = 0.0,
    ph_drift_per_day: Annotated[float, typer.Option(help="The pH probe's drift.")] = 0.005,
    feed_model: Annotated[
        str | None,
        typer.Option(help="reported, nominal, random_walk or ou, in place of the plant file's."),
    ] = None,
    load_changes: shared.LoadChanges = None,
    faults: shared.Faults = None,
    filter_name: shared.Filter = "reuse",
    coordinates: shared.Coordinates = "log",
    gamma_override: shared.GammaOverride = None,
    workers: shared.Workers = 1,
    estimators: Estimators = None,
    weights: Weights = None,
    seeds: Annotated[
        int | None,
        typer.Option(min=1, max=10_000, help="Run a campaign of so many seeds, from --seed on."),
    ] = None,
    processes: shared.Processes = None,
    scheduler: shared.Scheduler = None,
    broker: Annotated[
        str | None,
        typer.Option(
            metavar="HOST:PORT", help="Score a live node, which starts from its own prior."
        ),
    ] = None,
    allow_plaintext: AllowPlaintext = False,
) -> None:
    """Score the estimator on a simulated plant, by default the example multi-stage.

    The exit status is 0 if the acceptance criteria hold, and 1 if they do not.
    """
    from digesta.cli.console import progress
    from digesta.estimator.variants import Variant
    from digesta.neural.choice import choices
    from digesta.twin.experiment import Experiment, run_twin
    from digesta.twin.results import results_folder
    from digesta.twin.track import FIRST_LABEL

    variant = Variant(filter_name, coordinates, gamma_override, workers)
    if broker is not None and (seeds or variant != Variant() or set(estimators or ()) - {"ukf"}):
        raise InputError(
            "--broker drives one run of a node's default filter. Leave out --seeds, --estimator "
            "and the filter's options."
        )
    if scheduler is not None and seeds is None:
        raise InputError("--scheduler runs a campaign. Give --seeds too.")
    plant = chosen_plant(config, example, default="multi-stage")
    usual_hours = 1.0 if broker is None else plant.step_minutes / 60
    experiment = Experiment(
        seed=seed,
        warmup_days=shared.warmup(plant, warmup_days),
        duration_days=duration_days,
        dt_hours=usual_hours if dt_hours is None else dt_hours,
        initial_perturbation_relative=initial_perturbation_relative,
        substrate_noise_relative=substrate_noise_relative,
        plot_from_day=plot_from_day,
        kinetic_mismatch=kinetic_mismatch,
        ph_drift_per_day=ph_drift_per_day,
        feed_model=feed_model,
        **shared.events(load_changes, faults),
    )
    plant, settings = experiment.plant(plant), experiment.described() | asdict(variant)
    builds = choices(plant, estimators or (), weights, variant)
    builds = builds if len(builds) > 1 else {FIRST_LABEL: builds["ukf"]}
    folder = results_folder(out)

    from digesta.twin import campaign, report, wording

    if seeds is not None:
        processes = processes or usable_cores()
        outcomes = campaign.run_campaign(plant, experiment, seeds, processes, scheduler, builds)
        summaries: report.Summaries = campaign.pool(progress(outcomes, "Seeds", seeds))
        report.write_campaign_report(folder, plant, summaries, settings)
    else:
        shown = partial(progress, description="Estimating", total=experiment.steps)
        if broker is None:
            run = run_twin(plant, experiment, builds, shown)
        else:
            live_plant = on_bus(plant, broker, "stream", allow_plaintext)
            run = _through_node(live_plant, shown(experiment.moments(plant)), experiment.steps)
            del settings["initial_perturbation_relative"]
        summaries = report.write_report(
            folder, *run, title="Twin experiment", settings=settings, plot_from_day=plot_from_day
        )
    print(f"{wording.as_text(summaries)}\n\nThe report is {folder / 'report.html'}")
    raise typer.Exit(0 if next(iter(summaries.values()))["accepted"] else 1)


def _through_node(plant: "PlantFile", moments: Iterable["Moment"], steps: int) -> "Run":
    import asyncio

    from digesta.bridge.live_twin import LiveTwin

    live = LiveTwin(plant, moments)
    asyncio.run(live.drive())
    if missed := steps - len(live.answered):
        print(f"{missed} estimates were missed on the bus, and are not scored.\n")
    return live.result()

"""The acceptance criteria, and what to check when one fails."""

import math
from collections.abc import Iterator

from digesta.estimator.plausibility import MOST_SIGMAS, REMEDY
from digesta.twin.blocks import BLOCKS
from digesta.twin.scores import Summary

NIS_RANGE = (0.5, 2.0)


def judged(summary: Summary) -> Summary:
    """The summary with its verdict first. Without a truth, coverage cannot be judged."""
    failures = [{"failed": failed, "check": check} for failed, check in _failures(summary)]
    return {"accepted": not failures, "failures": failures, **summary}


def _failures(summary: Summary) -> Iterator[tuple[str, str]]:
    if summary["failed_steps"]:
        yield (
            f"The filter failed and started again on {summary['failed_steps']:g} steps.",
            "Check the feeds and their units for values that no digester could take, "
            "or try a shorter step.",
        )
    if summary["implausible_steps"]:
        yield (
            f"On {summary['implausible_steps']:g} steps the readings fit only with a rate, a "
            f"feed's strength or a gain over {MOST_SIGMAS:g} σ from its usual value.",
            REMEDY,
        )
    yield from _nis_failures(summary)
    for block in BLOCKS if "blocks" in summary else ():
        coverage = summary["blocks"][block.name]["coverage_percent"]
        if not coverage >= block.least_coverage_percent:
            yield (
                f"Coverage of {block.name} is {coverage:.1f} %, but must be at least "
                f"{block.least_coverage_percent:g} %.",
                "Errors last for days, so one run can be unlucky: look at many with --seeds. If it "
                "persists, check the kinetics' σ in [filter], and any fault that the filter "
                "does not allow for.",
            )
    for seed, cause in summary.get("failed_seeds", {}).items():
        yield f"Seed {seed} did not finish: {cause}", f"Run it alone with --seed {seed}."


def _nis_failures(summary: Summary) -> Iterator[tuple[str, str]]:
    nis, by_channel, (low, high) = summary["nis_per_dof"], summary["nis_by_channel"], NIS_RANGE
    failed = f"NIS per degree of freedom is {nis:.2f}, but must be within {low:g}–{high:g}."
    if math.isnan(nis):
        yield "No sensor was read.", "Check the plant file's sensors, and that readings arrive."
    elif nis > high:
        worst = max(by_channel, key=by_channel.get)
        yield (
            failed,
            f"Readings are further from the predictions than their σ allows, most of all on "
            f"{worst} ({by_channel[worst]:.1f}). Check that sensor and its std, that the feeds and "
            "their errors are as the plant file says, and that the plant had settled.",
        )
    elif nis < low:
        least = min(by_channel, key=by_channel.get)
        yield (
            failed,
            f"Readings are closer to the predictions than their σ suggests, most of all on {least} "
            f"({by_channel[least]:.2f}). Check that it is not frozen, and that its std and the "
            "feeds' errors are not overstated; `digesta tune` fits them to a log.",
        )

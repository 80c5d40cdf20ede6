"""What a report says in words."""

import textwrap
from collections.abc import Mapping

from digesta.twin import tables
from digesta.twin.acceptance import NIS_RANGE
from digesta.twin.results import text_table
from digesta.twin.scores import Summary

SPREAD = "Figures are means over the seeds, with the range of the middle 90 % in brackets."
PLOTS = {
    "overview": (
        "Is the digester turning sour?",
        "Above is what the plant's instruments report. Below is what the estimator infers from "
        "them: the two main acids, and FOS/TAC, the ratio of acids to buffer. The true value "
        "should lie in the shaded band 19 times in 20. Gas and pH may run beside their readings, "
        "by what the filter takes to be the instrument's own error.",
    ),
    "coverage_summary": (
        "Can the bands be trusted?",
        "Coverage is the share of steps on which the truth lay within the band; 95 % is ideal. A "
        "wide band passes easily, so read it beside the band's width and the error. Both are in % "
        "of the true value, for the block's median state. The last column is the error of the "
        "model alone, which is given the reported feeds but no sensor.",
    ),
    "nis": (
        "Are the readings as the filter expects?",
        "NIS measures how far a step's readings lay from their predictions, in units of the stated "
        "noise. It should average the number of readings, or 1 per degree of freedom. Lasting high "
        "values mean a faulty sensor or a wrongly described plant; low ones, overstated noise.",
    ),
    "observations": (
        "Sensors",
        "Each reading, and what the filter predicted just before it. Readings should scatter "
        "evenly about the prediction.",
    ),
    "production_estimate": (
        "Gas production",
        "Dry gas at 0 °C and 1.01325 bar, from the tanks that the meter sees. The model's flow, "
        "h(x̂), is computed from the estimated state. For reporting, a good meter is the better "
        "source; the estimator's use is what no meter sees.",
    ),
    "trajectories_strong": (
        "States that the sensors reveal well",
        "Gas flow and pH depend on these directly.",
    ),
    "trajectories_weak": (
        "States that the sensors barely reveal",
        "These follow mostly from the model and the feed, so their bands stay wide.",
    ),
}


def verdict(summary: Summary) -> tuple[str, list[tuple[str, str]]]:
    """A headline, and findings that are each a statement with what follows from it."""
    has_truth = "blocks" in summary
    if not summary["accepted"]:
        headline = "Not accepted" if has_truth else "Treat these estimates with care"
        return headline, _findings(summary)
    nis = (
        f"NIS per degree of freedom is {summary['nis_per_dof']:.2f}, within the accepted "
        f"{NIS_RANGE[0]:g}–{NIS_RANGE[1]:g}."
    )
    if has_truth:
        return "Accepted", [("All nine blocks of states reach their mark for coverage.", nis)]
    unknown = "That does not prove the hidden states right: compare them with a laboratory's."
    return "The estimates agree with the sensors", [(nis, unknown)]


def _findings(summary: Summary) -> list[tuple[str, str]]:
    """What failed, with each piece of advice once."""
    by_advice: dict[str, list[str]] = {}
    for failure in summary["failures"]:
        by_advice.setdefault(failure["check"], []).append(failure["failed"])
    return [(" ".join(failed), check) for check, failed in by_advice.items()]


def as_text(summaries: Mapping[str, Summary]) -> str:
    """For the terminal, where the verdict comes last."""
    summary = next(iter(summaries.values()))
    rows = (tables.block_rows(summary), tables.nis_rows(summaries), tables.overall_rows(summaries))
    headline, findings = verdict(summary)
    sentences = [" ".join(finding) for finding in findings]
    if "seeds" in summary:
        share = (
            f"{summary['seeds_accepted']} of {summary['seeds']} seeds are accepted on their own."
        )
        sentences.append(f"{share} {SPREAD}")
    lines = (
        textwrap.fill(text, 100, initial_indent="  ", subsequent_indent="  ") for text in sentences
    )
    return "\n\n".join([*map(text_table, rows), "\n".join([headline, *lines])])

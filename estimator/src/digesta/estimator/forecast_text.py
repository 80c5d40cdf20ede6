"""A forecast as a table and as a CSV file, and the advice in words."""

import csv
from collections.abc import Iterator
from typing import TextIO

import numpy as np

from digesta.base.times import rfc3339
from digesta.estimator.advice import Advice
from digesta.estimator.forecast import BAND, Band, Forecast
from digesta.formats.plant_file import PlantFile


def write_forecast(text: TextIO, config: PlantFile, result: Forecast) -> None:
    names = [name + part for name in result.bands for part in ("_low", "", "_high")]
    columns = [column for band in result.bands.values() for column in band]
    rows = np.column_stack([result.feed_t_per_d, *columns, result.p_passed_limit]).tolist()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(
        ["time", *(f"{f.name}_t_per_d" for f in config.feeds), *names, "p_passed_limit"]
    )
    writer.writerows([rfc3339(t), *row] for t, row in zip(result.t_ms, rows, strict=True))


def forecast_lines(config: PlantFile, result: Forecast) -> Iterator[str]:
    """Of the tank that comes closest to the limit."""
    ratio = config.limits.ratio
    prefixes = {"": config.tanks[0].name} | {f"{t.name}.": t.name for t in config.tanks[1:]}
    prefix = max(prefixes, key=lambda prefix: result.bands[prefix + ratio].high.max())
    gas_digits = 0 if result.bands["q_gas"].high.max() >= 100 else 4
    columns = {
        "day": [str(day + 1) for day in range(len(result.t_ms))],
        "ends, UTC": [rfc3339(t_ms)[:16].replace("T", " ") for t_ms in result.t_ms],
        "feed, t/d": [f"{total:.4g}" for total in result.feed_t_per_d.sum(axis=1)],
        "gas, m3/d": _cells(result.bands["q_gas"], gas_digits),
        "pH": _cells(result.bands[prefix + "ph"], 2),
        "FOS/TAC": _cells(result.bands[prefix + ratio], 2),
        "passed": [f"{chance:.0%}" for chance in result.p_passed_limit],
    }
    widths = [max(map(len, [title, *cells])) for title, cells in columns.items()]
    yield f"Medians with {BAND:.0%} bands; pH and FOS/TAC of {prefixes[prefix]}."
    for row in [list(columns), *zip(*columns.values(), strict=True)]:
        yield "  ".join(cell.rjust(width) for cell, width in zip(row, widths, strict=True))


def _cells(band: Band, digits: int) -> list[str]:
    return [
        f"{median:.{digits}f} ({low:.{digits}f}-{high:.{digits}f})"
        for low, median, high in zip(*band, strict=True)
    ]


def advice_lines(advice: Advice) -> list[str]:
    planned = sum(advice["present_t_per_d"].values())
    chance = f"{advice['present_risk']:.0%}" if advice["present_risk"] >= 0.01 else "under 1%"
    first = (
        f"At {planned:.4g} t/d, the chance of passing FOS/TAC {advice['limit']:g} within "
        f"{advice['days']} days is {chance}."
    )
    if (feeds := advice["feed_t_per_d"]) is None:
        return [first, f"Even with no feed it is above {advice['risk']:.0%}. Titrate a sample."]
    total, under = sum(feeds.values()), f"under {advice['risk'] * 100:g}%"
    parts = ", ".join(f"{name} {rate:.3g}" for name, rate in feeds.items())
    if advice["verdict"] == "unlimited":
        return [first, f"It stays {under} up to {total:.4g} t/d ({parts}); more was not tried."]
    return [first, f"To keep it {under}, feed at most {total:.4g} t/d ({parts})."]

"""Gas forecasts on the second half of Muscatine's record, given the feed that then went in.

python -m tests.benchmarks.forecast_record LABS-raw.csv
"""

import argparse
from datetime import UTC, datetime

import numpy as np

from digesta.estimator import Estimator
from digesta.estimator.forecast import forecast
from digesta.estimator.tables import log_batches
from digesta.formats.logs.reader import read_logs
from digesta.formats.plant_file import load_example
from digesta.twin.results import text_table
from tests.benchmarks.forecasts import AHEAD_DAYS, HORIZONS

SECOND_HALF_MS = datetime(2021, 9, 26, tzinfo=UTC).timestamp() * 1000
EVERY_DAYS = 3


def recorded(estimator, batches):
    """Each day's feed in t/d, and its gas in m³/d or NaN, as the estimator's intake has them."""
    memory, feeds, gas = {}, [], []
    for number, batch in enumerate(batches):
        given = estimator.intake.cut(memory, batch, number == 0)
        read = [item.value for p in given.pieces for item in p.observations if item.sensor == 0]
        memory = given.memory
        feeds.append(sum(piece.days * piece.feed_t_per_d for piece in given.pieces))
        gas.append(read[0] / estimator.config.sensors[0].scale if read else np.nan)
    return np.array(feeds), np.array(gas)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log")
    estimator = Estimator(config := load_example("muscatine"))
    batches = list(
        log_batches(read_logs([parser.parse_args(arguments).log], config), config.step_ms)
    )
    (feeds, gas), cases = recorded(estimator, batches), []
    for day, (belief, _) in enumerate(estimator.run(batches[:-AHEAD_DAYS])):
        if belief.t_ms > SECOND_HALF_MS and day % EVERY_DAYS == 0 and not np.isnan(gas[day]):
            ahead = slice(day + 1, day + 1 + AHEAD_DAYS)
            band = forecast(estimator, belief, feeds[ahead]).bands["q_gas"]
            cases.append([*band, gas[ahead], np.full(AHEAD_DAYS, gas[day])])

    rows = [["day", "forecasts", "covered", "mean width", "RMSE", "of today's value held"]]
    for day in HORIZONS:
        table = np.array(cases)[..., day - 1]
        low, median, high, read, held = table[~np.isnan(table).any(axis=1)].T
        sizes = np.mean(high - low), *(np.sqrt(np.mean((x - read) ** 2)) for x in (median, held))
        covered = np.mean((low <= read) & (read <= high))
        rows.append([str(day), str(len(read)), f"{covered:.1%}", *(f"{x:.0f}" for x in sizes)])
    print(text_table(rows))


if __name__ == "__main__":
    main()

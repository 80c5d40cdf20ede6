"""Scores a plant file on the Muscatine record, beside persistence and a regression.

python -m tests.benchmarks.muscatine LABS-raw.csv

The filter gets gas and pH daily, and FOS and TAC on Wednesdays. Gas is forecast before the day's
update. FOS and TAC are scored after it, on the other days that have both.
"""

import argparse
import warnings
from calendar import day_name

import numpy as np
import pandas as pd

from digesta.estimator.tables import estimate_plant
from digesta.formats.plant_file import load_example, load_plant
from digesta.twin.results import text_table

HALVES = {"first": slice("2020-05-01", "2021-09-25"), "second": slice("2021-09-26", "2023-03-31")}
M3_PER_D_PER_FT3_PER_MIN = 40.776
M3_PER_GAL = 0.003785412
LIMIT = 0.4
FOS, TAC, PH = ([f"Dig{tank}-{name}" for tank in (1, 2)] for name in ("VFA_mgL", "alk_mgL", "pH"))
LOST_A_DIGIT = {"2021-01-24": FOS[0], "2020-11-02": FOS[1], "2021-08-19": FOS[1]}
WEDNESDAY = 2
SAMPLED = 8 / 24


def read_record(path):
    record = pd.read_csv(path, encoding="utf-8-sig")
    record.index = pd.to_datetime(record[["Year", "Month", "Day"]])
    for day, column in LOST_A_DIGIT.items():
        record.loc[record.index == day, column] = np.nan
    return record


def of_tank_1(record):
    return record.assign(**{second: record[first] for first, second in (FOS, TAC, PH)})


def weekly(record, weekday=WEDNESDAY):
    record = record.copy()
    record.loc[record.index.day_of_week != weekday, FOS + TAC] = np.nan
    return record


def estimates_by_day(config, record):
    """Each row is the estimate at the end of the day that names it."""
    with warnings.catch_warnings(action="ignore"):
        table = estimate_plant(config, record.reset_index(drop=True))
    return table.set_index(table["time"].dt.tz_localize(None) - pd.Timedelta(days=1))


def laboratory(record):
    fos, tac = (record[columns].mean(axis=1, skipna=False) for columns in (FOS, TAC))
    return pd.DataFrame({"FOS, mg/L": fos, "TAC, mg/L": tac, "FOS/TAC": fos / tac}).asfreq("D")


def daily_feeds_m3(record):
    trucked = record["V-HSW_gal"].where(record.index >= "2020-03-16", record["FOG_gal"])
    feeds = {"feed_ps": record["V-PS_gal"], "feed_twas": record["V-TWAS_gal"], "feed_hsw": trucked}
    return pd.DataFrame(feeds).asfreq("D") * M3_PER_GAL


def daily_gas_m3(record):
    """Under 20 ft³/min the meter is at fault."""
    return (record["Biogas"].where(record["Biogas"] >= 20) * M3_PER_D_PER_FT3_PER_MIN).asfreq("D")


def gas_regression(record, gas):
    """Least squares on the first half: three feeds at lags 0 to 3, and the gas at lags 1 to 7."""
    feeds = daily_feeds_m3(record).clip(upper=300).ffill()
    lagged = [*map(feeds.shift, range(4)), *map(gas.ffill().shift, range(1, 8))]
    inputs = pd.concat(lagged, axis=1).assign(constant=1.0)
    known = inputs.notna().all(axis=1) & gas.notna() & (gas.index <= HALVES["first"].stop)
    weights = np.linalg.lstsq(inputs[known], gas[known], rcond=None)[0]
    return pd.Series(inputs.to_numpy() @ weights, gas.index)


def at_sampling(at_ends):
    """Each day's estimate at the hour of its sample, between the day's start and its end."""
    return SAMPLED * at_ends + (1 - SAMPLED) * at_ends.shift()


def comparisons(record, table, weekday):
    """By quantity: the measured values, the filter's, their σ, and the two baselines."""
    gas = daily_gas_m3(record)
    forecast = table["q_gas_predicted"] * M3_PER_D_PER_FT3_PER_MIN
    std = abs(gas - forecast) / np.sqrt(table["q_gas_nis"])
    yield "gas, m³/d", gas, forecast, std, gas.ffill().shift(), gas_regression(record, gas)

    measured, given = laboratory(record).dropna(), laboratory(weekly(record, weekday))
    measured = measured[measured.index.day_of_week != weekday]
    smoothed = given.ewm(alpha=0.5, adjust=False, ignore_na=True).mean()
    outputs = {"fos_titrated": 1000, "tac": 1000, "fos_tac_titrated": 1}
    for name, (output, scale) in zip(measured, outputs.items(), strict=True):
        mean, std = (at_sampling(table[column]) * scale for column in (output, f"{output}_std"))
        yield name, measured[name], mean, std, given[name].ffill(), smoothed[name]


def error_rows(record, table, half, weekday):
    rows = [
        [f"{half} half", "days", "RMSE", "persistence", "regression or smoothed", "2σ", "within"]
    ]
    for name, measured, mean, std, *baselines in comparisons(record, table, weekday):
        measured = measured[HALVES[half]].dropna()
        errors = [values.reindex(measured.index) - measured for values in (mean, *baselines)]
        if errors[0].isna().any():
            raise SystemExit(f"The filter gave no {name} on {errors[0].isna().sum()} scored days.")
        band, form = 2 * std.reindex(measured.index), ".3f" if name == "FOS/TAC" else ".0f"
        figures = [*(np.sqrt((error**2).mean()) for error in errors), band.mean()]
        within = f"{(abs(errors[0]) <= band).mean():.0%}"
        rows.append([name, str(len(measured)), *(format(x, form) for x in figures), within])
    return rows


def nis_line(table, half):
    table = table[HALVES[half]]
    means = table.filter(regex="_nis$").mean()
    channels = ", ".join(f"{name.removesuffix('_nis')} {nis:.2f}" for name, nis in means.items())
    return (
        f"mean NIS: {channels}; per degree of freedom {table['nis'].sum() / table['dof'].sum():.2f}"
    )


def overload_rows(record, table, half, weekday):
    """Days on which tank 1's measured FOS/TAC was above the limit, and on which alarms were."""
    ratio = laboratory(record)["FOS/TAC"][HALVES[half]].dropna()
    titrated = laboratory(weekly(record, weekday))["FOS/TAC"]
    alarms = {
        f"last {day_name[weekday]}'s value": titrated.ffill() > LIMIT,
        "the estimate": table["fos_tac_titrated"] > LIMIT,
        "p_above_limit > 0.5": table["p_above_limit"] > 0.5,
    }
    if "p_inhibited" in table:
        alarms["p_inhibited > 0.5"] = table["p_inhibited"] > 0.5
    above = ratio > LIMIT
    rows = [[f"tank 1: {above.sum()} of {len(ratio)} days above {LIMIT}", "caught", "false"]]
    for name, alarm in alarms.items():
        alarm = alarm.reindex(ratio.index, fill_value=False)
        rows.append([name, str((alarm & above).sum()), str((alarm & ~above).sum())])
    return rows


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", help="LABS-raw.csv, unchanged")
    parser.add_argument("--config", help="a plant file in place of the example")
    parser.add_argument("--first-half", action="store_true", help="do not read the second half")
    parser.add_argument("--weekday", type=int, default=WEDNESDAY, help="of titration; 0 is Monday")
    options = parser.parse_args(arguments)
    config = load_plant(options.config) if options.config else load_example("muscatine")
    record, halves = read_record(options.path), list(HALVES)
    if options.first_half:
        record, halves = record[: HALVES["first"].stop], ["first"]

    tank_1, weekday = of_tank_1(record), options.weekday
    both, one = (estimates_by_day(config, weekly(days, weekday)) for days in (record, tank_1))
    for half in halves:
        print(text_table(error_rows(record, both, half, weekday)), nis_line(both, half), sep="\n")
        print(text_table(overload_rows(tank_1, one, half, weekday)), end="\n\n")
    resets = sum(table["flags"].str.contains("filter_reset").sum() for table in (both, one))
    print(f"restarts from the prior: {resets}")


if __name__ == "__main__":
    main()

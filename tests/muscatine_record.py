"""An invented record in the shape of Muscatine's published one."""

import numpy as np
import pandas as pd

DAYS = pd.date_range("2021-09-01", "2021-10-15")
TYPICAL = {
    **{"V-TWAS_gal": 9000, "V-PS_gal": 16_000, "V-HSW_gal": 11_000, "FOG_gal": 12_000},
    **{"Dig1-T_degF": 95.6, "Dig2-T_degF": 95.6, "Dig1-pH": 7.25, "Dig2-pH": 7.25, "SRT": 22},
    **{"HSW-VS_percent": 6, "HSW-COD_mgL": 130_000, "Dig1-alk_mgL": 5000, "Dig2-alk_mgL": 5000},
    **{"Dig1-VFA_mgL": 1200, "Dig2-VFA_mgL": 1200, "Dig1-FOS-TAC": 0.24, "Dig2-FOS-TAC": 0.24},
    **{"Q-influent_MGD": 3, "BOD-influent_mgL": 450, "TWAS-VS_percent": 3, "PS-VS_percent": 3},
    "Biogas": 100,
}


def write_record(path):
    """With a gap, empty cells, a meter fault, a doubtful feed, and two sour days in tank 1."""
    noise = np.random.default_rng(0).normal(1, 0.01, (len(DAYS), len(TYPICAL)))
    record = pd.DataFrame(noise * list(TYPICAL.values()), DAYS, list(TYPICAL)).round(2)
    record.loc["2021-09-18":"2021-09-19", ["Dig1-VFA_mgL", "HSW-VS_percent"]] = np.nan
    record.loc["2021-09-20", "Biogas"], record.loc["2021-09-22", "V-PS_gal"] = 1.9, 200_000
    record.loc["2021-10-06":"2021-10-07", "Dig1-VFA_mgL"] = 2500
    record = record.drop(DAYS[9:12])
    dates = {"Year": record.index.year, "Month": record.index.month, "Day": record.index.day}
    record = pd.DataFrame(dates, record.index).join(record)
    record.to_csv(path, index=False, encoding="utf-8-sig", lineterminator="\r\n")
    return path

"""What the twin's figures become when the plant is not as the filter assumes."""

import argparse

import numpy as np

from digesta.formats.plant_file import load_example
from digesta.simulator.faults import Fault
from digesta.twin.blocks import over_states
from digesta.twin.campaign import pool, run_campaign
from digesta.twin.experiment import Experiment

FIGURES = ("error_percent", "open_loop_error_percent", "coverage_percent", "band_percent")


def cases(config):
    return {
        "none": {},
        "kinetics twice as uncertain": {"kinetic_mismatch": 2 * config.filter.kinetics.std},
        "feed 20 % weaker": {"faults": (Fault("weaker", size=0.2),)},
        "pH drift of 0.05 a day": {"ph_drift_per_day": 0.05},
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    config = load_example("multi-stage")
    print("mismatch | error | without sensors | coverage | band | NIS | accepted | failures")
    for name, case in cases(config).items():
        (summary,) = pool(run_campaign(config, Experiment(**case), options.seeds)).values()
        figures = np.round([over_states(summary, key) for key in FIGURES], 1)
        nis, accepted = round(summary["nis_per_dof"], 2), summary["seeds_accepted"]
        failures = summary["failed_steps"] + len(summary["failed_seeds"])
        print(name, *figures, nis, accepted, failures, sep=" | ", flush=True)


if __name__ == "__main__":
    main()

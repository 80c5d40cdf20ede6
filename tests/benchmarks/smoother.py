"""The smoother beside the filter, on series of the benchmark.

python -m tests.benchmarks.smoother [--series 8] [--processes 1]
"""

import argparse

from digesta.estimator import smooth
from digesta.simulator.recipe import generate
from digesta.twin import benchmark
from digesta.twin.results import text_table


def smoothed(batches):
    return benchmark.guess_of(smooth(benchmark.benchmark_plant(), batches))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=8)
    parser.add_argument("--processes", type=int, default=1)
    options = parser.parse_args()
    methods = {"filter": benchmark.Filter(benchmark.benchmark_plant()), "smoother": smoothed}
    scored = benchmark.score_all(generate(options.series, 0), methods, options.processes)
    print(text_table(benchmark.score_rows(benchmark.summarise(scored))))

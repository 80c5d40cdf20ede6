"""The smoother beside the filter, on series of the benchmark.

python -m tests.benchmarks.smoother [--series 20]
"""

import argparse
import time
from collections import Counter

from digesta.estimator.smoothing import smooth
from digesta.simulator.recipe import generate
from digesta.twin import benchmark
from digesta.twin.results import text_table


def compare(count):
    config, seconds = benchmark.benchmark_plant(), Counter()

    def timed(name, method):
        def run(batches):
            start = time.process_time()
            guess = method(batches)
            seconds[name] += (time.process_time() - start) / count
            return guess

        return run

    methods = {
        "filter": benchmark.Filter(config),
        "smoother": lambda batches: benchmark.guess_of(smooth(config, batches)),
    }
    methods = {name: timed(name, method) for name, method in methods.items()}
    summary = benchmark.summarise(benchmark.score_all(generate(count, 0), methods, workers=1))
    times = ["seconds a series", *(f"{seconds[name]:.1f}" for name in methods)]
    return text_table([*benchmark.score_rows(summary), times])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=20)
    print(compare(parser.parse_args().series))

import json
from functools import partial

from digesta.estimator import Estimator, Variant
from digesta.formats.plant_file import load_example
from digesta.twin.experiment import Experiment, run_twin
from digesta.twin.scores import score
from tests.programs import digesta


def test_the_flags_choose_the_variant_that_the_library_runs(tmp_path):
    flags = ["--filter=constrained", "--coordinates=raw", "--gamma-override=5", "--workers=2"]
    result = digesta(
        "twin", "--example", "simple", "--duration-days", 0.25, *flags, "--out", tmp_path
    )
    assert result.returncode in (0, 1), result.stderr
    builds = {"": partial(Estimator, variant=Variant("constrained", "raw", 5))}
    config, (track,), truth = run_twin(
        load_example("simple"), Experiment(duration_days=0.25), builds
    )
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["nis_per_dof"] == score(config, track, truth)["nis_per_dof"]

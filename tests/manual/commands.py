"""How each `$` line of the manual is run in the tests. A line that matches nothing here fails.

Keys are regular expressions for the start of a line, and the first that matches counts. `flags` are
appended to the line, where they override its own. `shows` must be found in the output. A server is
ready once it shows that, and runs until its block ends.
"""

from pathlib import Path
from typing import NamedTuple


class Way(NamedTuple):
    flags: str = ""
    shows: str = ""
    is_server: bool = False


ROOT = Path(__file__).parents[2]
ADDRESSES = "--broker 127.0.0.1:1883 --metrics 127.0.0.1:9480"
"""Named, so that the terminal can put its own in their place."""
SCRIPT = r"python -m tests\.benchmarks\."
# A run of hours may well miss a criterion, which gives status 1.
TWIN = "--duration-days 0.25 {} || [ $? = 1 ]"
FUZZED = ("steps", "accepted", "invalid", "malformed", "unmapped")
TINY_TRAINING = "--steps 2 --plants 16 --trials 1"

RUN = {
    "digesta benchmark": Way("--series 1", "open loop"),
    "digesta demo": Way("--duration-days 0.25", "The plot is"),
    "digesta exporter": Way(ADDRESSES, "serving metrics", is_server=True),
    "digesta node": Way(ADDRESSES, '"connected"', is_server=True),
    "digesta simulate": Way("--broker 127.0.0.1:1883 --duration-days 0.25 --speed-up inf"),
    "digesta train .*--with-recipe": Way(TINY_TRAINING, "The weights are in"),
    "digesta train": Way(f"--days 2 {TINY_TRAINING}", "The weights are in"),
    "digesta tune": Way("--rounds 1 --workers 1", "Wrote"),
    "digesta twin .*--seeds": Way(TWIN.format("--seeds 1 --processes 1"), "The report is"),
    "digesta twin": Way(TWIN.format(""), "The report is"),
    "digesta (check|forecast|init|replay|rules)": Way(),
    SCRIPT + "alerts": Way("--plants 1 --days 1 --trials 0", "all rules"),
    SCRIPT + "bus$": Way("--only five-minute simulate --sizes small", "rewind_s.*simulate"),
    SCRIPT + "bus_fuzz": Way("--rounds 25", ".*".join(f"'{kind}': [1-9]" for kind in FUZZED)),
    SCRIPT + "bus_kills": Way("--kills 4", "'identical_steps': 240"),
    SCRIPT + "bus_soak": Way("--days 1", "288 steps, 0 faults"),
    SCRIPT + "commands": Way("--only replay --sizes small", "replay, 1 days"),
    SCRIPT + "forecasts": Way("--runs 1 --days 2", "FOS/TAC.*FOS/TAC.*FOS/TAC"),
    SCRIPT + "forecast_record": Way("", "of today's value held"),
    SCRIPT + "forecast_speed": Way("--repeats 1", "with a plot"),
    SCRIPT + "filters": Way("--rounds 1", "filterpy"),
    SCRIPT + "first_advice": Way("--runs 1", "weekly"),
    SCRIPT + "logs": Way("--rows 1000 --only long", "read 1,000 rows"),
    SCRIPT + "neural": Way("--series 2 --with-prior 0 --shifted 0 --windows 0", "fused"),
    SCRIPT + "smoother": Way("--series 1", "smoother"),
    SCRIPT + "twin_mismatch": Way("--seeds 1", "pH drift"),
    SCRIPT + "variants": Way("--seeds 2 --lines 3", "`reuse`"),
    SCRIPT + "muscatine ": Way("", "restarts from the prior: 0"),
    SCRIPT + "muscatine_node": Way(
        "", "days: 45; finite: True; equal in the node: True; failed: 0"
    ),
    SCRIPT + "speed": Way("--series 1 --points 2", "CVODES"),
    SCRIPT + "upsets events": Way("--runs 1", "sudden inhibition"),
    SCRIPT + "upsets calm": Way("--runs 1 --days 1", "false alarms"),
    "python -m deploy.generate": Way(),
    "python3 -m venv [^&]*&& \\. ": Way(),
    "mosquitto_pub": Way("-h 127.0.0.1 -p 1883"),
    r"curl -s 127\.0\.0\.1:": Way(),
    "(cp|install|promtool|sh|sleep) ": Way(),
}

NOT_RUN = {
    # They install from a package index, and `make test` is what runs these tests.
    "make ": Way(f"--dry-run --directory {ROOT}"),
    "apt-get ": Way("--simulate"),
    "pip ": Way("--help"),
    "python3 -m venv .*pip ": None,
    SCRIPT + "installs": Way("--help"),
    # They need root.
    "chown |install .*-o ": None,
    # They need a running daemon. tests/deploy checks their files.
    "docker |systemctl ": None,
}
"""With a way to try the line without effect, if there is one."""

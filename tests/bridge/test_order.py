from hypothesis import given, settings
from hypothesis import strategies as st

from digesta.bridge import offline as stored
from tests.bridge.desk import Desk
from tests.bridge.plants import HOUR, START, numbers, offline, quick_plant, rows, ticked

PLANT, DATA = quick_plant(), rows(15, start=START - 4 * HOUR)
LAB = {"id": "S1", "t": START + 100, "values": {"fos": 2500, "tac": 9000}}
CORRECTED = LAB | {"t": START + 200, "values": {"fos": 1900, "tac": 9100}, "rev": 1}
WITHDRAWN = {"id": "S2", "t": START + 3 * HOUR, "values": {"fos": None}, "rev": 1}
MESSAGES = [
    *ticked(DATA),
    *(("lab", lab) for lab in (LAB, CORRECTED, WITHDRAWN)),
    ("lab", WITHDRAWN | {"values": {"fos": 3000}, "rev": 0}),
]
EVENTS = st.lists(st.sampled_from([*MESSAGES, *["work", "restart"] * 10]), min_size=15, max_size=40)


@settings(max_examples=15, deadline=None, derandomize=True, database=None)
@given(events=EVENTS.flatmap(lambda extra: st.permutations(MESSAGES + extra)))
def test_any_order_duplication_and_crash_gives_the_offline_run(tmp_path_factory, events):
    folder = tmp_path_factory.mktemp("order")
    desk, job = Desk(PLANT, folder), None
    for event in events:
        if event == "restart":
            desk.restart()
            job = None
        elif event == "work":
            if job is not None:
                desk.finish(job)
            job = desk.plan(most_steps=5)
        else:
            desk.send(event)
    if job is not None:
        desk.finish(job)
    desk.deliver()
    expected = offline(PLANT, [*DATA, CORRECTED])
    assert desk.settle() == expected
    assert (
        numbers(stored.rerun(PLANT, folder)) == numbers(stored.history(PLANT, folder)) == expected
    )
    desk.out.assert_monotonic()
    assert desk.out["diagnostics"][-1]["totals"]["channels"]["ph"][1] == len(DATA)
    desk.store.close()

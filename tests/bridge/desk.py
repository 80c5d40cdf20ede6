"""A node driven by hand: no broker, no worker and no sleep."""

from digesta.bridge.intake import Ticket
from digesta.bridge.jobs import results
from digesta.bridge.ledger import Ledger
from digesta.bridge.messages import Message, decode, topic
from digesta.bridge.metrics import NodeMetrics, PlantMetrics
from digesta.bridge.store_files import store_path
from digesta.estimator import Estimator
from tests.bridge.plants import START, Outputs, as_bytes


class Desk:
    def __init__(self, config, folder):
        folder.mkdir(exist_ok=True)
        self.config, self.path = config, store_path(folder, config.name)
        self.estimator, self.out = Estimator(config), Outputs()
        self.node_metrics = NodeMetrics()
        self.metrics = PlantMetrics(self.node_metrics, config.name, config.channels)
        self.now = START
        self.ledger = None
        self.restart()

    def restart(self):
        if self.ledger is not None:
            self.ledger.store.close()
        self.ticket = Ticket()
        self.ledger = Ledger(
            self.config, self.estimator.layout.fingerprint, self.path, self.metrics
        )
        self.store = self.ledger.store

    def send(self, *messages, trusted=True, **flags):
        """Pairs of a topic and a payload. A topic that starts with / is a gateway's."""
        names = (
            name[1:] if name[0] == "/" else topic(self.config.name, f"in/{name}")
            for name, _ in messages
        )
        wire = [
            Message(name, as_bytes(payload), round(self.now * 1000), **flags)
            for name, (_, payload) in zip(names, messages, strict=True)
        ]
        self.ledger.take(wire, self.ticket, trusted)
        return self

    def tick(self, t):
        """As the node itself would, at that time."""
        self.now = t
        return self.send(("tick", {"t": t, "id": self.ticket.id}))

    def plan(self, most_steps=32):
        return self.ledger.planner.next_job(self.now, most_steps)

    def finish(self, job):
        self.ledger.commit(job, list(results(self.estimator, job)))

    def deliver(self):
        rows = []
        while rows := self.ledger.exchange([row.seq for row in rows], ()):
            for row in rows:
                self.out.add(row.topic, decode(row.payload))

    def settle(self):
        while job := self.plan():
            self.finish(job)
            self.deliver()
        return self.out.last_revisions()

    def metric(self, name, **labels):
        """The sum of the series that have these labels."""
        self.ledger.report_faults()
        return total(self.node_metrics.registry.collect(), name, **labels)


def total(families, name, **labels):
    samples = [sample for family in families for sample in family.samples]
    found = [
        s for s in samples if s.name == f"digesta_{name}" and labels.items() <= s.labels.items()
    ]
    assert found, f"there is no series {name} {labels}"
    return sum(sample.value for sample in found)

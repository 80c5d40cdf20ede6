"""What each alert means and what to do about it. The text travels with the alert."""

from typing import Literal, NamedTuple


class Advice(NamedTuple):
    severity: Literal["critical", "warning", "info"]
    meaning: str
    action: str


RUNBOOK = {
    "NisDrift": Advice(
        "warning",
        "The readings have disagreed with the model for hours, so the estimates are in doubt.",
        "Look at NIS by channel. One channel points to its sensor. Several point to the feed or "
        "the biology: check the feed records and measure FOS/TAC.",
    ),
    "NisBurst": Advice(
        "warning",
        "The readings have suddenly left the model's prediction.",
        "Look for an unrecorded feed, a stopped mixer or pump, a gas leak or work on a sensor.",
    ),
    "NisChannel": Advice(
        "warning",
        "One online channel disagrees with the model.",
        "Compare the sensor with a reference, then clean or calibrate it. If it is right, check "
        "its unit and its noise in the plant file.",
    ),
    "NisLab": Advice(
        "warning",
        "Laboratory results disagree with the model.",
        "Check the unit and the time of sampling, and repeat the sample. If it stands, trust the "
        "laboratory over the estimate.",
    ),
    "NisLow": Advice(
        "info",
        "The readings agree with the model better than their stated noise allows.",
        "Look for frozen or smoothed signals. If there are none, lower the sensors' noise in the "
        "plant file.",
    ),
    "AcidificationRisk": Advice(
        "critical",
        "FOS/TAC is more likely than not above the plant's limit, by the estimate.",
        "Measure FOS/TAC today, and do not raise the feed until the result is known.",
    ),
    "InhibitionLikely": Advice(
        "warning",
        "Inhibited microbes explain the readings better than healthy ones.",
        "Ask what changed in the substrates, check the temperature, and measure ammonia and acids.",
    ),
    "LimitPassed": Advice(
        "critical",
        "A measured FOS/TAC or pH is past the plant's limit, whatever the estimate says.",
        "Repeat the measurement. If it stands, cut the feed and follow the plant's procedure "
        "for acidification.",
    ),
    "NodeDown": Advice(
        "critical",
        "Prometheus cannot reach a node or an exporter, so its plants are not watched.",
        "Read the service's log and start it. The broker keeps timestamped readings meanwhile.",
    ),
    "PlantAbsent": Advice(
        "critical",
        "A plant that was reported within the last day is missing, or no plant is reported.",
        "Check the node's log, its plant files and Prometheus's targets. If the plant was removed "
        "on purpose, silence this for a day.",
    ),
    "NodeOffline": Advice(
        "critical",
        "The plant's node has left the broker, or has stopped sending its status.",
        "Check the gateway's power and network, then the node's log.",
    ),
    "BrokerLost": Advice(
        "critical",
        "The node has no connection to the broker, and takes no steps.",
        "The node's log names the cause: address, password, certificate or a second node with the "
        "same client id.",
    ),
    "NodeFault": Advice(
        "critical",
        "The node has paused, because it cannot write its store or does not trust its clock.",
        "For storage_fault, free or replace the disk. For clock_fault, restore time "
        "synchronisation. The node resumes by itself.",
    ),
    "EstimateStale": Advice(
        "warning",
        "The newest estimate is more than three steps old.",
        "If pending steps are falling, the node is catching up. Otherwise check that the broker "
        "lets it write and read its tick topic.",
    ),
    "NoReadings": Advice(
        "warning",
        "The filter has used no reading for twelve steps or more, so the NIS alerts are blind.",
        "Check the gateway and its clock, and try one of its payloads with digesta check.",
    ),
    "ReadingsDropped": Advice(
        "warning",
        "Readings arrive, but the estimator sets a share of them aside as not credible.",
        "The dashboard gives the reason, and digesta replay on the store names the channel. "
        "Check that sensor and its unit.",
    ),
    "ChannelStale": Advice(
        "warning",
        "A channel has missed three of its expected readings.",
        "Check the sensor and its mapping, or correct its interval in the plant file.",
    ),
    "InputsRejected": Advice(
        "warning",
        "The node is refusing a share of its inputs.",
        "The dashboard gives the outcome. future and too_late mean a wrong clock, conflict means "
        "two senders, and invalid or malformed can be tried with digesta check.",
    ),
    "FaultCounted": Advice(
        "warning",
        "Within the last hour data may have been lost, or a worker or the filter was restarted.",
        "Find the kind in the node's log. After session_lost or broker_dropped, send the missing "
        "readings again; after publish_refused, correct the broker's ACL; after corrupt, check "
        "the disk.",
    ),
    "DiskLow": Advice(
        "warning",
        "The disk that holds the store is nearly full.",
        "Free some space, or lower store_mib in the plant file.",
    ),
    "RulesMissing": Advice(
        "warning",
        "These rules do not cover the plant's step length, so it has no NIS alerts.",
        "Write the rules again with digesta rules, naming every step length, and reload "
        "Prometheus.",
    ),
}

"""Where a plant's run stands. A step is named by its end."""

import secrets
from dataclasses import dataclass, field

from digesta.base.times import MS_PER_DAY

NEVER = -1
CHECKPOINT_STEPS = 12
LONGEST_GAP_MS = 14 * MS_PER_DAY


def new_run_id() -> str:
    return secrets.token_hex(6)


@dataclass
class Progress:
    layout: str
    step_ms: int
    run: str = field(default_factory=new_run_id)
    first_ms: int = NEVER
    """The run's first step, which starts from the prior."""
    watermark_ms: int = NEVER
    """The newest step that a tick has closed."""
    head_ms: int = NEVER
    """The newest step that has been published."""
    cursor_ms: int = NEVER
    """The newest step that has been computed. A rewind takes it back behind the head."""
    floor_ms: int = NEVER
    """No rewind can reach an input stamped at or before this."""
    lost_ms: int = NEVER
    """Inputs stamped up to here have been pruned."""
    marks: dict[str, int] = field(default_factory=dict)
    """The earliest step with late input: "soon" for a prompt rewind, "deep" for a rationed one."""
    next_run_ms: int = NEVER
    """A step closed beyond a long gap. It goes to a new run once this run is finished."""
    advised_ms: int = NEVER
    """The step of the last feed advice."""
    lethal_steps: list[int] = field(default_factory=list)
    """Steps that kill every worker, and so run without their inputs."""
    has_session: bool = False
    broker_dropped: int = NEVER
    """The broker's count of dropped messages when it was last seen."""
    ended: bool = False
    """The stream is over, and the next start begins afresh."""

    @property
    def started(self) -> bool:
        return self.watermark_ms != NEVER

    @property
    def checkpoint_interval_ms(self) -> int:
        return CHECKPOINT_STEPS * self.step_ms

    @property
    def next_ms(self) -> int:
        return self.first_ms if self.cursor_ms == NEVER else self.cursor_ms + self.step_ms

    @property
    def pending_steps(self) -> int:
        return (self.watermark_ms - self.next_ms) // self.step_ms + 1 if self.started else 0

    @property
    def has_work(self) -> bool:
        return bool(self.pending_steps or self.marks or self.next_run_ms != NEVER)

    @property
    def is_advice_due(self) -> bool:
        """Once a plant-day, from the end of the run's first, and never from an outdated step."""
        since_ms = max(self.first_ms, self.advised_ms)
        return self.started and self.cursor_ms == self.head_ms >= since_ms + MS_PER_DAY

    @property
    def settled_ms(self) -> int:
        """Checkpoints up to here reflect every accepted input."""
        return min([self.cursor_ms, *(t_ms - 1 for t_ms in self.marks.values())])

    @property
    def is_whole(self) -> bool:
        """The run can still be computed from the prior."""
        return self.lost_ms <= max(NEVER, self.first_ms - self.step_ms)

    def begin_run(self, run: str | None = None, floor_ms: int = NEVER) -> None:
        self.run, self.floor_ms, self.marks = run or new_run_id(), floor_ms, {}
        self.first_ms = self.watermark_ms = self.head_ms = self.cursor_ms = NEVER
        self.next_run_ms = self.lost_ms = self.advised_ms = NEVER
        self.lethal_steps = []

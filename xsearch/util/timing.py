"""Measure the wall-clock time of each stage of a search."""

import time
from collections import defaultdict


class StageTimer:
    def __init__(self) -> None:
        self.seconds_by_stage: dict[str, float] = defaultdict(float)
        self._stage_start = time.perf_counter()

    def end_stage(self, stage: str) -> None:
        """Add the time since the previous call, or since construction, to the total of `stage`."""
        now = time.perf_counter()
        self.seconds_by_stage[stage] += now - self._stage_start
        self._stage_start = now


class _NullTimer(StageTimer):
    """A timer that records nothing, for searches that are not profiled."""

    def end_stage(self, stage: str) -> None:
        pass


NULL_TIMER = _NullTimer()

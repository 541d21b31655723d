"""The stage timer, with a fake clock."""

from types import SimpleNamespace

from xsearch.util import timing
from xsearch.util.timing import NULL_TIMER, StageTimer


def test_durations_accumulate_per_stage(monkeypatch):
    monkeypatch.setattr(timing, "time", SimpleNamespace(perf_counter=iter([10, 11, 13, 17]).__next__))
    timer = StageTimer()
    for stage in ("encode", "search", "encode"):
        timer.end_stage(stage)
    assert timer.seconds_by_stage == {"encode": 5, "search": 2}


def test_null_timer_records_nothing():
    NULL_TIMER.end_stage("encode")
    assert NULL_TIMER.seconds_by_stage == {}

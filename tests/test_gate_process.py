import math
import os
import sys

import pytest

from onwing.checks import aside, gate

MEASURES = {
    (0, 0, 0): True,
    (0, 1, 0): False,
    (1, 0, math.inf): False,
    (1, 2.0**60, math.inf): True,
    (-math.inf, math.nan, math.inf): False,
    (3e9, 3e9 + 1, 3e9): False,
}
VERDICTS = list(MEASURES.values())


def test_bounds_are_inclusive_and_nan_is_outside_all():
    assert gate.within_bounds(list(MEASURES)) == VERDICTS
    assert gate.within_bounds([(0, 0, 0)]) == [True]


@pytest.fixture
def process(monkeypatch):
    with monkeypatch.context() as patch:
        patch.delitem(sys.modules, "great_expectations")
        aside.start()
    yield aside._started[os.getpid()]
    aside.stop()


def test_the_other_process_judges_alike_and_ends_with_its_input(process, monkeypatch):
    monkeypatch.delattr(gate, "within_bounds")
    assert aside.within_bounds(list(MEASURES)) == VERDICTS
    assert aside.within_bounds(list(MEASURES)[::-1]) == VERDICTS[::-1]
    process.stdin.close()
    assert process.wait(60) == 0


def test_gates_are_still_judged_once_it_has_been_killed(process):
    process.kill()
    assert aside.within_bounds(list(MEASURES)) == VERDICTS


def test_an_interrupted_question_does_not_answer_the_next(process, monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    monkeypatch.setattr(process.stdout, "readline", interrupt)
    with pytest.raises(KeyboardInterrupt):
        aside.within_bounds([(0, 0, 0)])
    assert aside.within_bounds([(0, 1, 0)]) == [False]

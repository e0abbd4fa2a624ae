"""The verdict that a thread keeps fresh."""

import time
from threading import Semaphore
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.rolling import watch
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.rolling.notes import Notes


@pytest.fixture
def world(monkeypatch):
    """A look lasts until `end_look`."""
    may_end = Semaphore(0)
    signs = set()
    monkeypatch.setattr(watch, "Validation", lambda *_, **__: SimpleNamespace())
    monkeypatch.setattr(watch, "signs_of_harm", lambda *_: set(signs))
    gates = MagicMock(notes=Notes(), clients=[], look=lambda *_: may_end.acquire(timeout=30) and [])
    watching = watch.Watch(gates, None, [])

    def finish_look():
        may_end.release()
        watching.rest(30)

    def end_look():
        finish_look()
        return watching.keep_up({"a"}, [], ["b"])

    watching.keep_up({"a"}, [], ["a"])
    yield SimpleNamespace(watch=watching, signs=signs, finish_look=finish_look, end_look=end_look)
    may_end.release()
    watching.end()


def test_a_look_that_began_before_a_doubt_does_not_count(world):
    world.watch.doubt()
    assert world.end_look() == [] and not world.watch.is_good
    assert world.end_look() == ["b"] and world.watch.is_good


def test_a_new_sign_of_harm_calls_for_a_new_verdict_which_then_decides(world):
    assert world.end_look() == ["a"] and not world.watch.finds_harm({"a"})
    world.signs.add("a is not Ready")
    assert world.watch.finds_harm({"a"}) and not world.watch.is_good
    world.watch.keep_up({"a"}, [], [])
    world.end_look()
    assert world.watch.is_good and not world.watch.finds_harm({"a"})


def test_a_verdict_ages_from_the_end_of_its_look_and_not_from_when_it_is_collected(world, monkeypatch):
    world.finish_look()
    later = time.monotonic() + 10 * watch.MOST_SECONDS
    monkeypatch.setattr(watch, "time", SimpleNamespace(monotonic=lambda: later))
    world.watch.keep_up({"a"}, [], [])
    assert not world.watch.is_good

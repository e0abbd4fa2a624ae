"""What becomes of a test that needs hosts, on a machine that cannot boot them."""

import pytest

from support.lab import skip_without_hosts


@pytest.mark.parametrize(("ci", "outcome"), [("true", pytest.fail.Exception), ("", pytest.skip.Exception)])
def test_it_fails_under_ci_and_is_skipped_elsewhere(monkeypatch, ci, outcome):
    monkeypatch.setenv("CI", ci)
    with pytest.raises((pytest.fail.Exception, pytest.skip.Exception), match="no user namespaces") as raised:
        skip_without_hosts("no user namespaces")
    assert raised.type is outcome

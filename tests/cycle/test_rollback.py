"""Which release serves which starts, and what a rollback retires."""

from datetime import UTC, date, datetime

import pytest

from tasks.releases.index import ReleaseEntry, list_release, read_releases
from tests.worlds import deploy


@pytest.fixture
def store(tmp_path):
    """A good release, and then one that was trained until an earlier day."""
    store = deploy(tmp_path, "").store
    for name, cut_off in (("good", date(2011, 6, 30)), ("earlier", date(2006, 6, 30))):
        entry = ReleaseEntry(
            id=name,
            cut_off=cut_off,
            definition="any",
            patterns="fit",
            definition_last_day=cut_off,
            analysis_delay=4,
            trained_at=datetime(2026, 1, 1, tzinfo=UTC),
            status="promoted",
        )
        list_release(store, entry)
    return store


def test_the_list_says_which_starts_each_release_serves(offline_cli, store):
    earlier, good = offline_cli("releases", "list").succeeded().out.splitlines()
    assert "serves starts from 2006-07-04 to 2011-07-03" in earlier
    assert good.endswith("serves starts from 2011-07-04 on  current")
    releases = read_releases(store)
    assert [releases.serving(date(2011, 7, day)).id for day in (3, 4)] == ["earlier", "good"]


def test_a_rollback_undoes_the_last_training_and_keeps_the_good_release(offline_cli, store):
    out = offline_cli("releases", "rollback").succeeded().out
    assert "Release earlier is retired" in out
    assert "Starts from 2011-07-04 on are served by release good" in out
    assert [release.id for release in read_releases(store).promoted()] == ["good"]


def test_going_back_to_a_named_release_says_what_it_retires(offline_cli, store):
    assert "Release good is retired" in offline_cli("releases", "rollback", "earlier").out
    offline_cli("releases", "rollback", "good").succeeded()
    assert [release.id for release in read_releases(store).promoted()] == ["earlier", "good"]

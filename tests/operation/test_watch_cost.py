from unittest.mock import patch

from flows.issue import issue_flow
from flows.watch import watch_flow
from tasks.base.store.folder import Folder
from tasks.releases.index import read_releases
from tests.operation.world import HOUR


def test_a_watch_with_nothing_new_reads_little_and_still_notices_damage(world, time, run):
    with patch("tasks.operation.retraining.changes_since", side_effect=AssertionError):
        issue_flow.fn()
    watch_flow.fn()
    time.moment += HOUR
    sizes, read = [], Folder.read

    def counted(store, key):
        sizes.append(len((content := read(store, key)) or b""))
        return content

    with patch.object(Folder, "read", counted):
        watch_flow.fn()
    assert 0 < sum(sizes) < 1_000_000 and run.asked == []

    world.store.write(f"releases/{read_releases(world.store).current().id}/model.npz", b"cut")
    watch_flow.fn()
    assert run.asked == ["train"]

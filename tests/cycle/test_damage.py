"""Lost and damaged objects: what can be rebuilt is, and what cannot is named."""

from datetime import date

import pytest

from tasks.base.store.objects import Damaged
from tasks.bulletin.drafting import Forecaster
from tasks.bulletin.publishing import point_to, publish
from tasks.bulletin.repair import repair_published
from tasks.bulletin.withdrawal import withdraw
from tasks.operation.audit import find_damage
from tasks.verification.verify import verify
from tests.cycle.published import LOSSES, drafted, lose, public, verified_weeks
from tests.worlds import built_once, copy_of, snapshot

FIRST, WITHDRAWN, NEWEST = STARTS = date(2010, 1, 4), date(2010, 1, 7), date(2010, 1, 11)


@pytest.fixture(scope="module")
def published_folder(real_record_folder, tmp_path_factory):
    def build(folder):
        service = copy_of(real_record_folder, folder)
        for start in STARTS:
            draft = Forecaster(service.settings, service.store, [start]).draft(start)
            publish(service.store, draft.bulletin, draft.members)
        withdraw(service.store, WITHDRAWN, "A test")
        verify(service.settings, service.store, date.max)

    return built_once(tmp_path_factory, "three-bulletins", build)


@pytest.fixture
def service(published_folder, tmp_path):
    return copy_of(published_folder, tmp_path)


@LOSSES
@pytest.mark.parametrize("name", ["index.json", "latest.json", f"bulletins/{NEWEST}/bulletin.json"])
def test_what_other_objects_repeat_comes_back_byte_for_byte(service, tmp_path, name, how):
    before = snapshot(tmp_path / "store")
    lose(service.store, f"public/v1/{name}", how)
    assert list(find_damage(service.store)) == [f"public/v1/{name}"]
    assert repair_published(service.store) == []
    assert snapshot(tmp_path / "store") == before


@LOSSES
def test_issuing_an_old_start_rebuilds_the_pointers_whole(service, tmp_path, how):
    before = snapshot(tmp_path / "store")
    for name in ("index.json", "latest.json"):
        lose(service.store, f"public/v1/{name}", how)
    point_to(service.store, FIRST)
    assert snapshot(tmp_path / "store") == before


@LOSSES
def test_a_notice_and_a_verification_are_written_again(service, tmp_path, how):
    scores = verified_weeks(tmp_path, WITHDRAWN)[3]["scores"]
    for name in ("withdrawal.json", "verification.json"):
        lose(service.store, f"public/v1/bulletins/{WITHDRAWN}/{name}", how)
    assert repair_published(service.store) == []
    assert verify(service.settings, service.store, date.max).starts == [WITHDRAWN]
    assert public(tmp_path, f"bulletins/{WITHDRAWN}/withdrawal.json")["reason"] == "A test"
    assert verified_weeks(tmp_path, WITHDRAWN)[3]["scores"] == scores


def test_a_lost_bulletin_is_named_and_neither_replaced_nor_in_the_way(service, tmp_path):
    store, folder = service.store, f"public/v1/bulletins/{FIRST}"
    for key in (*store.keys(f"{folder}/"), f"public/v1/bulletins/{NEWEST}/verification.json"):
        store.delete(key)
    (fault,) = repair_published(store)
    assert f"{FIRST}/bulletin.json is missing. Restore it" in fault
    with pytest.raises(Damaged, match="is missing"):
        publish(store, drafted(service, FIRST), None)
    with pytest.raises(Damaged, match="is missing"):
        verify(service.settings, store, date.max)
    assert not store.keys(f"{folder}/") and verified_weeks(tmp_path, NEWEST)

    store.delete("public/v1/index.json")  # The remedy for an operator who has no backup.
    assert repair_published(store) == []
    assert publish(store, drafted(service, FIRST), None)


def test_a_cut_bulletin_before_changes_no_number(service):
    whole = drafted(service, date(2010, 1, 14))
    lose(service.store, f"public/v1/bulletins/{NEWEST}/bulletin.json", "cut")
    again = drafted(service, date(2010, 1, 14))
    assert (again.weeks, again.state_history) == (whole.weeks, whole.state_history)


@LOSSES
def test_doctor_names_trajectories_and_the_observed_index(service, how):
    paths, observed = f"public/v1/bulletins/{FIRST}/trajectories.nc", "public/v1/observed.csv"
    whole = service.store.read(observed)
    for key in (paths, observed):
        lose(service.store, key, how)
    assert set(find_damage(service.store)) == {paths, observed}
    verify(service.settings, service.store, date.max)
    assert service.store.read(observed) == whole
    assert "Restore it from a backup" in find_damage(service.store)[paths]

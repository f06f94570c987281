"""One declaration of a view, one rule of revision and one score."""

import json
from datetime import UTC, date, datetime
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from postproc.evaluation.result import HeldOut
from postproc.evaluation.tables import score_tables
from postproc.regimes.activity import observed_outcomes
from tasks.base.store.formats import read_record
from tasks.bulletin.hindcast import hindcast
from tasks.bulletin.impact_schema import Impact, ImpactOutcome
from tasks.bulletin.model_forecasts import NewestMethodNames
from tasks.bulletin.published import bulletin_key, read_verification
from tasks.bulletin.views import VIEWS
from tasks.bulletin.views.impacts import Impacts
from tasks.bulletin.views.view import Paths
from tasks.operation.status import recent_scores
from tasks.site import update_site
from tasks.site.record import RECORD, SiteRecord
from tasks.site.schemas import json_schemas
from tasks.verification.history import read_history
from tasks.verification.revision import revise
from tasks.verification.scorecard import scorecards
from tasks.verification.start_scores import StartScores
from tasks.verification.table import Row
from tasks.verification.verify import LEDGER, verify
from tests.site.example import issue, read_json
from tests.verification.quiet_days import QuietDays
from tests.worlds import built_once, copy_of, snapshot

START, LATER = date(2010, 1, 4), date(2010, 6, 1)
MONDAY, TUESDAY = (datetime(2010, 3, day, tzinfo=UTC) for day in (1, 2))


def cycle(service):
    issue(service, [START])
    assert verify(service.settings, service.store, LATER) == ([START], [])
    assert update_site(service.settings, service.store, [START]) == []


@pytest.fixture(scope="module")
def verified_folder(real_record_folder, tmp_path_factory):
    return built_once(
        tmp_path_factory, "one-verified", lambda folder: cycle(copy_of(real_record_folder, folder))
    )


@pytest.fixture
def service(verified_folder, tmp_path):
    return copy_of(verified_folder, tmp_path)


def test_a_view_from_one_module_and_one_line_is_forecast_verified_and_scored(real_record, tmp_path):
    VIEWS.append(QuietDays())
    try:
        json_schemas.cache_clear()
        cycle(real_record)
    finally:
        VIEWS.pop()
        json_schemas.cache_clear()
    public = tmp_path / "store/public"
    (forecast,) = read_json(public, START)["quiet_days"]
    paths = xr.load_dataset(public / f"v1/bulletins/{START}/trajectories.nc")["index"]
    chance = (paths.sel(lead=slice(8, 14)) <= 1).all("regime").any("lead").mean().item()
    assert 0 < forecast["probability"] == pytest.approx(chance) != forecast["climatology"]

    (outcome,) = read_json(public, START, "verification.json")["quiet_days"]
    index = pd.read_csv(public / "v1/observed.csv", index_col="day").loc["2010-01-12":"2010-01-18"]
    happened = (index.loc[:, "AT":"GL"] <= 1).all(axis=1).any()
    assert outcome["happened"] == happened
    assert outcome["scores"]["forecast"] == pytest.approx((chance - happened) ** 2)
    assert "A day with no regime against climatology" in (public / "scorecard.html").read_text()
    assert (
        "quiet_days" in json.loads((public / "v1/bulletin.schema.json").read_text())["properties"]
    )

    # Without the view, its outcomes stay when the file is written again.
    key = bulletin_key(START, "verification.json")
    without_days = json.loads(real_record.store.read(key)) | {"days": []}
    real_record.store.write(key, json.dumps(without_days).encode())
    real_record.store.delete(LEDGER)
    assert verify(real_record.settings, real_record.store, LATER).starts == [START]
    assert read_json(public, START, "verification.json")["quiet_days"] == [outcome]


def test_every_file_and_command_gives_a_forecast_the_same_score(service):
    store = service.store
    published = read_verification(store, START).weeks[1].scores
    blend, climatology = (published[name]["share_active"] for name in ("blend", "climatology"))
    assert 0 < blend != climatology

    def by_hand(rows):
        assert len(rows) == 7
        return sum((row.forecast - row.observed) ** 2 for row in rows.itertuples()) / 7

    week_3 = "week == 3 and quantity == 'share_active'"
    history = pd.read_csv(store.root / "public/v1/history.csv")
    assert by_hand(history.query(week_3)) == pytest.approx(blend, abs=1e-8)

    scores = {START: read_record(store, RECORD, SiteRecord).entries[START].scores}
    (card,) = scorecards(read_history(store.read("public/v1/history.csv")), scores)
    assert card.skill[3, "climatology"].value == 1 - blend / climatology

    (batch,) = hindcast(service.settings, store, [START])
    of_blend = f"{week_3} and method == 'blend'"
    assert by_hand(batch.rows(service.settings).query(of_blend)) == pytest.approx(blend, abs=1e-8)

    outcomes = observed_outcomes(batch.inputs.index, batch.table["start"].values)
    table = batch.table.assign_coords(fold=("start", [0]))
    evaluated = score_tables(HeldOut(table, batch.cases, outcomes, pd.DataFrame(), {}))["scores"]
    row = evaluated.query(f"{of_blend} and season == 'all' and regime == 'all'")
    assert row["mse"].item() == pytest.approx(blend, abs=1e-8)


def test_a_model_keeps_its_scores_when_it_is_renamed_and_moved(service):
    history = read_history(service.store.read("public/v1/history.csv"))
    later = date(2010, 1, 7)
    history = pd.concat([history, history.assign(start=str(later))])

    def scores(first, name_of_b):
        errors = {"blend": 0.1, "a raw": 0.2, "b raw": 0.4}
        weeks = {method: {"3": (error, 0.5)} for method, error in errors.items()}
        titles = {"a raw": "a, raw", "b raw": f"{name_of_b}, raw"}
        return StartScores(scores={"weeks": weeks}, titles=titles, first_model=first)

    (card,) = scorecards(history, {START: scores("a raw", "b"), later: scores("b raw", "new")})
    alone = {title: (own.value, own.cases) for (title, _), (own, _) in card.by_model.items()}
    assert alone == {"a, raw": (pytest.approx(0.6), 2), "new, raw": (pytest.approx(0.2), 2)}
    assert card.skill[3, "ensemble"].value == pytest.approx(0.75)


def test_the_raw_ensembles_hit_rate_is_of_one_model(service):
    history = read_history(service.store.read("public/v1/history.csv"))
    history = history.assign(ensemble=history["forecast"])
    starts = [date(2010, 1, day) for day in (4, 7, 11)]
    history = pd.concat([history.assign(start=str(start)) for start in starts])
    firsts = [StartScores(first_model=model) for model in ("a raw", "b raw", "b raw")]
    (card,) = scorecards(history, dict(zip(starts, firsts, strict=True)))
    assert (card.hit_rates["forecast"].cases, card.hit_rates["ensemble"].cases) == (3, 2)


def test_recent_scores_follow_a_model_that_has_moved_or_gone():
    def bulletin(**methods):
        ensembles = [
            SimpleNamespace(name=model, id=model, method=method, calibrated_method=None)
            for model, method in methods.items()
        ]
        weeks = [SimpleNamespace(methods=methods.values())]
        return SimpleNamespace(ensembles=ensembles, weeks=weeks)

    names = NewestMethodNames()
    assert names.of(bulletin(b="ensemble")) == {"ensemble": "ensemble"}
    before = names.of(bulletin(a="ensemble", b="ensemble_b"))
    assert before == {"ensemble": "ensemble_a", "ensemble_b": "ensemble"}


def test_recent_scores_are_the_published_ones(service):
    published = read_verification(service.store, START).weeks[1].scores
    rows = {row["method"]: row["squared error"] for row in recent_scores(service.store)}
    assert rows == {method: f"{own['share_active']:.4f}" for method, own in published.items()}


def test_terciles_get_the_ranked_probability_score():
    forecast = {"below": 0.5, "normal": 0.3, "above": 0.2}
    thirds = dict.fromkeys(forecast, 1 / 3)
    observed = {"above": 1.0, "normal": 0.0, "below": 0.0}
    row = Row(START, Impacts(), None, None, "tercile", "forecast", forecast, thirds, observed)
    assert (row.score(forecast), row.score(thirds)) == pytest.approx((0.25 + 0.64, 5 / 9))


def test_a_periods_mean_needs_every_day():
    def measured(first, last):
        days = {"first_day": date(2010, 1, first), "last_day": date(2010, 1, last)}
        target = Impact.model_construct(name="Wind", lower_limit=1, upper_limit=2, **days)
        paths = Paths(START, series={"Wind": np.array([[9, 1, 2, 6, np.nan, 4]])})
        return Impacts().measure(paths, target)

    assert measured(5, 7) == {"mean": 3, "tercile": "above"}
    assert np.isnan(measured(6, 9)["mean"])


def outcome(mean, at, preliminary=False, revised_at=None):
    times = {"verified_at": at, "revised_at": revised_at, "preliminary": preliminary}
    return ImpactOutcome(name="Wind", week=3, mean=mean, tercile="normal", **times)


RULE = {
    "first known": (None, outcome(1, TUESDAY), outcome(1, TUESDAY)),
    "data gone": (outcome(1, MONDAY), None, outcome(1, MONDAY)),
    "the same": (outcome(1, MONDAY), outcome(1, TUESDAY), outcome(1, MONDAY)),
    "rounding": (outcome(1, MONDAY), outcome(1.05, TUESDAY), outcome(1, MONDAY)),
    "corrected": (outcome(1, MONDAY), outcome(2, TUESDAY), outcome(2, MONDAY, False, TUESDAY)),
    "final": (
        outcome(1, MONDAY, True, MONDAY),
        outcome(1, TUESDAY),
        outcome(1, TUESDAY, False, MONDAY),
    ),
    "stays final": (outcome(1, MONDAY), outcome(1, TUESDAY, True), outcome(1, MONDAY)),
}


@pytest.mark.parametrize(("old", "new", "expected"), RULE.values(), ids=RULE)
def test_the_rule_of_revision(old, new, expected):
    view = Impacts()
    view.smallest_revision = 0.1
    assert revise(view, old, new) == expected


def test_without_its_ledger_verify_changes_nothing_and_needs_no_final_bulletin(service):
    store, public = service.store, service.store.root / "public"
    before = snapshot(public)
    store.delete(LEDGER)
    assert verify(service.settings, store, LATER) == ([], [])
    assert snapshot(public) == before

    store.delete(LEDGER)
    store.delete(bulletin_key(START))
    starts, (warning,) = verify(service.settings, store, LATER)
    assert starts == [] and "bulletin.json is missing" in warning


def test_a_verification_restored_from_an_old_backup_is_filled_again(service):
    store, whole = service.store, read_verification(service.store, START)
    older = whole.model_copy(update={"weeks": whole.weeks[:1]})
    store.write(bulletin_key(START, "verification.json"), older.encode())
    assert verify(service.settings, store, LATER).starts == [START]
    assert len(read_verification(store, START).weeks) == 3

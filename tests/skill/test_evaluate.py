import numpy as np
import pandas as pd
import pytest

from tasks.releases.index import read_releases
from tests.report_pages import opening, table_after
from tests.worlds import deploy, real_settings

MAIN = "week == 3 and season == 'winter' and quantity == 'share_active' and regime == 'all'"
TABLES = ("scores", "contingency", "reliability", "accuracy", "weights", "cases", "forecasts")


def check_trajectories(folder):
    agreement, ranks, spells, days, horizons = (
        pd.read_csv(folder / f"{name}.csv").query("season == 'all'")
        for name in ("agreement", "ranks", "spell_scores", "day_scores", "skill_horizon")
    )
    agreement = agreement.set_index("first_lead")
    assert (agreement["mean_difference"][[8, 15, 22]] < 0.001).all()
    assert agreement["skill_high"][18] > 0
    assert len(ranks) == 30 and ranks["share"].between(0.07, 0.13).all()
    assert len(spells) == 4 and (spells["excess"].abs() < 0.07).all()
    skill = days.query("view == 'active'").set_index("lead")["skill"]
    assert skill[1] > skill[5] > 0 and skill.loc[15:].max() < 0.05 and abs(skill[62]) < 1e-4
    assert 3 < horizons.set_index("view")["skill_horizon"]["active"] < 40


@pytest.mark.slow
def test_nested_skill_on_the_real_record(cli, real_record, tmp_path, monkeypatch):
    monkeypatch.setattr("postproc.evaluation.trajectories.DAYS_APART", 50)
    releases = read_releases(real_record.store)
    cli("evaluate", "--out", "out", "--methods", "regression").succeeded()
    assert read_releases(real_record.store) == releases
    tables = {name: pd.read_csv(tmp_path / f"out/{name}.csv") for name in TABLES}
    main = tables["scores"].query(MAIN).set_index("method")
    assert main.index.tolist() == ["climatology", "regression", "blend", "plain_ridge"]
    assert main["mse"]["climatology"] == pytest.approx(0.099, abs=0.003)
    # Above about 5% on this record is a leak.
    assert 0 < main["skill_climatology_low"]["blend"] < main["skill_climatology"]["blend"] < 0.05

    cases = tables["cases"].set_index("start")
    assert (cases.groupby("year")["fold"].nunique() == 1).all()
    rows = tables["forecasts"].query("method == 'blend' and week == 3")
    rows = rows[rows["start"].map(cases["season"]) == "winter"]
    errors = ((rows["forecast"] - rows["observed"]) ** 2).groupby(rows["quantity"]).mean()
    assert errors["share_active"] == pytest.approx(main["mse"]["blend"], rel=1e-5)
    cells = tables["contingency"]
    assert set(cells["table"]) == {"probabilistic", "traditional"}
    assert np.allclose(cells[["tp", "fp", "fn", "tn"]].sum(axis=1), cells["cases"], rtol=1e-4)
    assert (tmp_path / "out/report.html").read_text().count("<img") == 7
    check_trajectories(tmp_path / "out")

    ranking = pd.read_csv("out/ranking.csv").query(MAIN.split(" and regime")[0]).set_index("method")
    skill = main["skill_climatology"].sort_values(ascending=False)
    # Not exactly, since a method may lack a few starts.
    assert ranking["from_best"].to_dict() == pytest.approx(dict(skill - skill.max()), abs=1e-4)
    assert ranking["from_best_high"]["climatology"] < 0
    rows = table_after("out/report.html", "Methods, best first")
    assert [row[0] for row in rows] == list(ranking.index) and rows[0][-1] == "the best"
    top = opening("out/report.html")
    assert (
        f"has proven skill in week 3 from November to March: {skill['blend']:+.1%}"
        in top["Conclusion"]
    )
    assert top["Conclusion"].startswith("The blend of regression alone, which is not the")
    assert "z500.nc" in top["Data"] and top["Years"].endswith("to 2012")


@pytest.mark.slow
def test_the_papers_protocol_is_labelled(cli, small_world, tmp_path, monkeypatch):
    monkeypatch.setenv("REGIMECAST_TRAINING__NETWORK_SEEDS", "1")
    arguments = "--protocol", "paper", "--methods", "network_ensemble,mjo_climatology"
    assert (
        "paper protocol, SIMULATED" in cli("evaluate", "--out", "out", *arguments).succeeded().out
    )
    scores, cases, chosen = (
        pd.read_csv(tmp_path / f"out/{name}.csv") for name in ("scores", "cases", "predictors")
    )
    assert set(zip(scores["protocol"], scores["data"], strict=True)) == {("paper", "simulated")}
    assert scores.query(MAIN)["skill_ensemble"].notna().sum() == 5
    assert set(cases["season"]) == {"winter"}
    assert cases["fold"].is_monotonic_increasing
    assert set(chosen.groupby(["week", "regime", "rank"])["predictor"].nunique()) == {1}
    assert "PAPER PROTOCOL" in (tmp_path / "out/report.html").read_text()


def test_a_walk_forward_sees_no_later_year(offline_cli, real_record, tmp_path):
    deploy(tmp_path, f'{real_settings()}[training]\nmethods = ["ridge"]')
    releases = read_releases(real_record.store)

    def walk(last):
        span = "--from", "2005-06-01", "--through", last
        offline_cli("hindcast", "--walk-forward", *span, "--out", "h.csv").succeeded()
        return pd.read_csv(tmp_path / "h.csv")

    rows = walk("2005-07-31")
    assert set(rows["method"]) == {"climatology", "ridge", "blend"}
    assert rows.groupby("method")["forecast"].count().tolist() == [17 * 3 * 3 * 7] * 3
    assert read_releases(real_record.store) == releases

    # With the later years gone from the archive, the forecasts are the same.
    for year in range(2006, 2013):
        real_record.store.delete(f"archive/height/{year}.npz")
    assert walk("2005-07-31").equals(rows)

"""What must hold during and after the soak."""

from collections import Counter
from datetime import date, timedelta

import numpy as np

from tasks.base import clock
from tasks.bulletin.drafting import Forecaster
from tasks.releases.index import read_releases
from tasks.releases.stored import load_manifest
from tasks.sources import read_local_sources
from tests.operation.reader import Reader
from tests.operation.servers import told
from tests.operation.soak.faults import MODELS, NEW_CYCLE
from tests.operation.world import HOUR, issue_time

# A week's last day, the low-pass filter's reach, and the analysis's delay.
VERIFIED_AFTER = {week: timedelta(7 * week + 10 + 6) for week in (2, 3, 4)}


class Audit:
    def __init__(self, service, control, plan, sentry):
        """`control` is a second service with a store of its own, whose runs are never killed."""
        self.service, self.control, self.plan, self.sentry = service, control, plan, sentry
        self.reader = Reader(service.store)
        self.to_compare, self.compared = set(), 0

    def killed(self):
        self.to_compare.add(self.service.settings.schedule.newest_start(clock.now()))

    def after(self, job, completed):
        if job not in ("issue", "verify"):
            return
        today = clock.now().date()
        # Only the starts that are still being verified are written to.
        listed = self.reader.look(since=str(today - timedelta(55)))
        for start in [start for start in self.to_compare if str(start) in listed]:
            self._compare(start)
        if job == "verify" and completed:
            for start in listed:
                age = today - date.fromisoformat(start)
                due = {week for week, wait in VERIFIED_AFTER.items() if age >= wait}
                assert self.reader.verified(start) == due, f"The verification of {start} on {today}"

    def _compare(self, start):
        for key in self.service.store.keys("releases/") + self.service.store.keys("definitions/"):
            if key.endswith("index.json") or self.control.store.read(key) is None:
                self.control.store.write(key, self.service.store.read(key))
        read_local_sources(self.control.settings, self.control.store)
        expected = (
            Forecaster(self.control.settings, self.control.store, [start])
            .draft(start, preview=True)
            .bulletin
        )
        published = self.reader.json(f"bulletins/{start}/bulletin.json")
        np.testing.assert_allclose(
            _numbers(published), _numbers(expected.model_dump()), atol=1e-6, err_msg=str(start)
        )
        self.to_compare.remove(start)
        self.compared += 1

    def figures(self, starts):
        """Raises unless all was well."""
        assert self.reader.look() == sorted(self.reader.bulletins, reverse=True)
        assert sorted(self.reader.bulletins) == list(map(str, starts))
        assert not self.to_compare
        listings = self.reader.json("index.json")["bulletins"]
        degraded = {listing["start"] for listing in listings if listing["degraded"]}
        assert degraded == {str(f.start) for f in self.plan.faults if "deadline" in f.kind}
        self._check_ensembles(starts)
        releases = read_releases(self.service.store)
        retrained = min(
            release.trained_at
            for release in releases.releases
            if NEW_CYCLE in load_manifest(self.service.store, release.id).cycles
        )
        assert retrained - self.plan.upgrade < timedelta(8)
        weeks = sum(len(self.reader.verified(start)) for start in starts)
        assert weeks == len(VERIFIED_AFTER) * len(starts)
        return {
            "bulletins": len(listings),
            "degraded": len(degraded),
            "verified_weeks": weeks,
            "killed_starts_equal_to_control": self.compared,
            "releases": Counter(release.status for release in releases.releases),
            "hours_from_upgrade_to_retraining": round((retrained - self.plan.upgrade) / HOUR, 1),
            **self._alerts(),
        }

    def _check_ensembles(self, starts):
        """Each bulletin has every model's own run, but for the one that missed its deadline."""
        missed = {(f.start, f.model) for f in self.plan.faults if "deadline" in f.kind}
        for start in starts:
            bulletin = self.reader.json(f"bulletins/{start}/bulletin.json")
            used = {
                ensemble["name"]
                for ensemble in bulletin["ensembles"]
                if ensemble["run_start"] == str(start) and ensemble["in_headline"]
            }
            assert used == {model for model in MODELS if (start, model) not in missed}, start

    def _alerts(self):
        events, noticed = self.sentry.events, Counter()
        for fault in self.plan.faults:
            began = issue_time(fault.start)
            raised = [event for event in events if began <= event["clock"] <= fault.until]
            levels = {event["level"] for event in raised}
            if fault.kind == "host down":
                # Sentry would miss these check-ins, of monitors that it had been told about.
                times = [check_in["clock"] for check_in in self.sentry.received("check_in")]
                assert min(times) < began and not any(map(fault.holds, times)), fault
            elif fault.kind == "late ensemble":
                assert not raised, (fault, raised)
                continue
            elif "deadline" not in fault.kind:
                assert "error" in levels, fault
            else:
                assert [e["tags"]["start"] for e in raised if e["level"] == "warning"] == [
                    str(fault.start)
                ], fault
            noticed[str(fault)] += 1
        rejections = [event for event in events if "was not promoted" in told(event)]
        false = [
            told(event)
            for event in events
            if event not in rejections
            and not any(
                issue_time(f.start) <= event["clock"] <= f.until + HOUR for f in self.plan.faults
            )
        ]
        assert not false, false
        return {"faults_alerted": noticed, "events": len(events), "false_alerts": len(false)}


def _numbers(bulletin):
    return [
        value
        for week in bulletin["weeks"]
        for _, method in sorted(week["methods"].items())
        for quantity in method.values()
        for value in quantity.values()
    ]

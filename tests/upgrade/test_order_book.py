"""What an older version noted of its orders still holds."""

from datetime import UTC, datetime

from tasks.sources.ecmwf.order_book import Entries


def test_an_order_that_version_2_deferred_stays_deferred():
    stored = b'{"format_version": 2, "put_off": {"an order": "2025-01-06T00:00:00Z"}}'
    entries = Entries.decode(stored, "archive/jobs.json")
    assert entries.deferred == {"an order": datetime(2025, 1, 6, tzinfo=UTC)}

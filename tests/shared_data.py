"""Real data, which lives beside the checkout and is never part of it."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2] / "shared" / "data"


def shared(relative):
    """The path of a real data file. Without it the test is skipped, or fails in CI."""
    path = ROOT / relative
    if not path.exists():
        reason = f"needs ../shared/data/{relative}"
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason)
    return path

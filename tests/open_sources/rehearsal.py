"""The real commands with the open sources, against the stand-ins. It takes several minutes.

    python -m tests.open_sources.rehearsal [live] [serve]

`live` is killed during its download and run again. `serve` begins with an empty store, and is
stopped once it has published, fetched the rest and trained again.
"""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from tasks.base import clock
from tests.commands import BIN, free_port, running, wait_until
from tests.open_sources.conftest import ISSUE_TIME
from tests.standins import stand_ins

SHIFTED = Path(__file__).parents[1] / "operation" / "shifted"
PATIENCE = 3600


def environment(live, folder):
    """Every address is a stand-in's, and the commands' Python refuses all but loopback."""
    (folder / "clock").write_text(ISSUE_TIME.isoformat())
    prefixes = ("REGIMECAST_", "PREFECT_", "CDSAPI_", "ECDS_", "ECMWF_", "SENTRY_")
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not (name.startswith(prefixes) or name.lower().endswith("_proxy"))
    }
    addresses = {k: v for k, v in live.environment.items() if k.startswith("REGIMECAST_")}
    return (
        inherited
        | addresses
        | {
            "PYTHONPATH": str(SHIFTED),
            "CLOCK_FILE": str(folder / "clock"),
            "OUTSIDE_CONNECTIONS": str(folder / "outside-connections"),
            "PREFECT_HOME": str(folder / "prefect"),
            "CDSAPI_RC": str(folder / "no-token"),
            "REGIMECAST_TRAINING__METHODS": '["markov", "lim", "ensemble", "calibrated_ensemble"]',
        }
    )


def rehearse_live(live, folder):
    buckets = (live.weatherbench, live.arco, live.gefs, live.gefs_reforecasts)
    command, options = (
        [BIN / "regimecast", "live"],
        {"cwd": folder, "env": environment(live, folder)},
    )
    with running(command, **options) as process:
        wait_until(lambda: len(live.weatherbench.requests) > 3000, PATIENCE)
        family = [psutil.Process(process.pid)]
        for member in family + family[0].children(recursive=True):
            member.kill()
    first = [set(bucket.bytes_sent) for bucket in buckets]
    for bucket in buckets:
        bucket.bytes_sent.clear()
    peak = 0
    with psutil.Popen(command, **options) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.25)
    assert process.returncode == 0
    twice = sum(b.bytes_sent[key] for b, keys in zip(buckets, first, strict=True) for key in keys)
    return {
        "megabytes_after_the_kill": sum(bucket.total_bytes for bucket in buckets) / 1e6,
        "megabytes_fetched_twice": twice / 1e6,
        "peak_megabytes": peak / 1e6,
        "ensemble": latest(folder / "regimecast-live")["ensemble"],
    }


def rehearse_serve(live, folder):
    options = {"cwd": folder, "env": environment(live, folder)}
    subprocess.run([BIN / "regimecast", "init"], check=True, **options)
    index = folder / "store/releases/index.json"

    def releases():
        assert process.poll() is None
        return json.loads(index.read_text())["releases"] if index.exists() else []

    with running([BIN / "regimecast", "serve", "--port", free_port()], **options) as process:
        wait_until(lambda: len(releases()) == 2, PATIENCE)
        first, second = releases()
    bulletin = latest(folder)
    assert bulletin["provenance"]["release"] == first["id"]
    return {"ensemble": bulletin["ensemble"], "second_release": second}


def latest(folder):
    return json.loads((folder / "store/public/v1/latest.json").read_text())


def main(names):
    clock.now = lambda: ISSUE_TIME
    weather = {"first_day": date(2014, 1, 1), "last_day": date(2023, 12, 31)}
    for name in names:
        with stand_ins(**weather, reforecast_members=2) as live, TemporaryDirectory() as folder:
            found = {"live": rehearse_live, "serve": rehearse_serve}[name](live, Path(folder))
            assert not (Path(folder) / "outside-connections").exists()
        print(f"{name}: {json.dumps(found, indent=2)}")


if __name__ == "__main__":
    main(sys.argv[1:] or ["live", "serve"])

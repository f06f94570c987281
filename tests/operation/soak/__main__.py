"""A simulated year of faults: `python -m tests.operation.soak`. It fails if a promise is broken.

`make soak` plays a simulated year of 104 starts with two ensembles, each of which is late, broken
or absent on its own. The store and the host go down, a model is upgraded, and 50 runs are killed at
random moments. The soak runs the flows' own code on a fast clock, in place of Prefect's scheduler.
It fails unless every start is published and verified, every fault alerts and nothing else does, a
killed cycle ends with an unkilled twin's forecast, and memory grows by under 15%. `SOAK="--seed 1"`
gives other faults. `make test-all` runs 11 cycles of it.
"""

import argparse
import json
import logging
import os
import random
import shutil
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import median

from tests import conftest  # first, since it keeps all that follows on loopback
from tests.operation import world
from tests.operation.servers import BUCKET, s3_server, sentry_collector
from tests.operation.soak.audit import Audit
from tests.operation.soak.faults import Plan
from tests.operation.soak.year import Year

ALLOWED_GROWTH = 1.15
SETTINGS = f"""{world.SETTINGS.replace("[ensemble]", "[[ensemble]]")}
[[ensemble]]
name = "shorter"
source = "simulated"
length_days = 35
reforecast_weekdays = ["wednesday"]
[operation]
watch_cron = "30 19 * * *"
"""


def soak(options, scratch):
    starts, chance = world.STARTS[: options.cycles], random.Random(options.seed)
    plan = Plan(starts, chance)
    trained = scratch / "world"
    if options.world:
        shutil.copytree(options.world / "store" / "archive", trained / "store" / "archive")
    world.build(trained, SETTINGS)
    (scratch / "s3").mkdir()
    with (
        s3_server(scratch / "s3") as endpoint,
        sentry_collector() as sentry,
        world.clock_at(world.issue_time(starts[0])) as clock,
        world.without_prefect() as run,
        plan.injected(),
    ):
        os.environ["SENTRY_DSN"] = sentry.dsn
        service = world.in_bucket(trained, scratch / "service", endpoint, f"s3://{BUCKET}/soak")
        audit = Audit(service, world.twin(trained, scratch / "control"), plan, sentry)
        config = scratch / "service" / "regimecast.toml"
        year = Year(config, starts, plan, clock, run, audit, chance, options.kills)
        year.play()
        figures = audit.figures(starts)
    assert year.kills == options.kills, f"Only {year.kills} kills met a running cycle"
    quarter = max(1, len(year.megabytes) // 4)
    early, late = median(year.megabytes[:quarter]), median(year.megabytes[-quarter:])
    assert late <= ALLOWED_GROWTH * early, f"Memory grew: {year.megabytes}"
    assert not conftest.ATTEMPTS.exists(), conftest.ATTEMPTS.read_text()
    return {
        "cycles": len(starts),
        "seed": options.seed,
        "faults": Counter(map(str, plan.faults)),
        "kills": year.kills,
        "runs": year.runs,
        "failed_runs": year.failures,
        **figures,
        "megabytes": {"first_quarter": early, "last_quarter": late, "weekly": year.megabytes},
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cycles", type=int, default=104, choices=range(10, 105), metavar="10-104")
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--world", type=Path, help="a world whose archive to begin with")
    parser.add_argument("--out", type=Path, default=Path("build/soak.json"))
    options, began = parser.parse_args(), time.monotonic()
    progress = logging.StreamHandler()
    progress.addFilter(lambda record: record.getMessage().startswith("Issuing"))
    logging.getLogger("tasks").addHandler(progress)
    options.out.unlink(missing_ok=True)
    with tempfile.TemporaryDirectory(prefix="regimecast-soak-") as scratch:
        # Killed runs leave their scratch files behind.
        tempfile.tempdir = scratch
        figures = soak(options, Path(scratch))
    text = json.dumps(figures | {"seconds": round(time.monotonic() - began)}, indent=2)
    options.out.parent.mkdir(parents=True, exist_ok=True)
    options.out.write_text(f"{text}\n")
    print(text)


if __name__ == "__main__":
    main()

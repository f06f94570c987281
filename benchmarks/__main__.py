"""Run the named benchmarks, or those against peers, and add them to build/bench.json."""

import json
import subprocess
import sys
from pathlib import Path

AGAINST_PEERS = ("network", "genetic", "grib", "gefs", "era5")
OTHERS = (
    "commands",
    "demo",
    "evaluate",
    "windows",
    "weights",
    "scaling",
    "site",
    "second_model",
    "blend_prior",
    "first_day",
    "impacts",
    "impact_ensembles",
    "many_series",
    "trajectories",
)
RESULTS = Path("build/bench.json")


def main(names: list[str]) -> None:
    if unknown := set(names) - {*AGAINST_PEERS, *OTHERS}:
        sys.exit(f"No benchmark is called {min(unknown)}. Choose from {AGAINST_PEERS + OTHERS}.")
    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {"details": {}}
    for name in names:
        # A process each, so that none inherits another's threads or memory.
        command = [sys.executable, "-m", f"benchmarks.{name}"]
        found = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        results["details"][name] = found
        if name in AGAINST_PEERS:
            results[name] = found["ratio"]
            print(f"{name}: {found['ratio']:.1f} times its peer (target {found['target']:g})")
        else:
            print(f"{name}: {json.dumps(found, indent=2)}")
        RESULTS.parent.mkdir(exist_ok=True)
        RESULTS.write_text(f"{json.dumps(results, indent=2)}\n")


if __name__ == "__main__":
    main(sys.argv[1:] or list(AGAINST_PEERS))

import json
import sys

import pytest

from tests.commands import run_program
from tests.operation.servers import ROOT, program


@pytest.mark.slow
def test_a_short_soak(world_folder, tmp_path):
    """Each kind of fault, a model upgrade and three kills. The soak asserts the rest."""
    program("weed")
    options = ["--cycles", 11, "--kills", 3, "--world", world_folder, "--out", tmp_path / "soak"]
    run_program(
        "-m", "tests.operation.soak", *options, program=sys.executable, cwd=ROOT
    ).succeeded()
    figures = json.loads((tmp_path / "soak").read_text())
    assert (figures["bulletins"], figures["verified_weeks"], figures["kills"]) == (11, 33, 3)
    assert len(figures["faults_alerted"]) == 6
    assert figures["killed_starts_equal_to_control"] >= 1

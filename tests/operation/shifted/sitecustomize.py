"""With this folder as PYTHONPATH, a Python keeps to loopback and reads its clock from a file."""

import os
import runpy
from datetime import datetime
from pathlib import Path

from tasks.base import clock

runpy.run_path(str(Path(__file__).parents[2] / "guard" / "sitecustomize.py"))
clock.now = lambda: datetime.fromisoformat(Path(os.environ["CLOCK_FILE"]).read_text())

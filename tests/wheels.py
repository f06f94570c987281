"""Building and installing our distributions as a user would, but with no registry."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
OFFLINE = ("--no-deps", "--no-index", "--no-build-isolation", "--disable-pip-version-check")


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments, *OFFLINE], check=True)


def build_wheel(source, folder):
    pip("wheel", "--wheel-dir", folder, source)
    (wheel,) = folder.glob("*.whl")
    return wheel

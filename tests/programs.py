"""Programs that tests run: the `digesta` command, and servers installed on the machine."""

import os
import shutil
import subprocess
import sys

import pytest

DIGESTA = [sys.executable, "-m", "digesta.cli"]


def digesta(*arguments, **options):
    """Run the command to its end, as a user would."""
    command = [*DIGESTA, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def require(program):
    """The program's path. Without it a test skips on a laptop and fails in CI."""
    path = shutil.which(program, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return path

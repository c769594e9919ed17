import os
import shutil

import pytest


@pytest.fixture
def find_program():
    """A function that finds a program on PATH under any of its names. If absent, the test skips, or fails in CI."""

    def find(*names):
        path = next(filter(None, map(shutil.which, names)), None)
        return path or (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not installed")

    return find

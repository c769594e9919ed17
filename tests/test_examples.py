"""Each example runs from a copy, prints what it promises and writes its files."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"

# The words that each example prints, and the number of files that it writes.
PROMISES = {
    "penguins": (["flipper_length_mm <= 206", "CASE", "Gentoo     Gentoo"], 0),
    "weather": (["outlook  0.247", "sunny: humidity gains 0.971", "rainy: windy gains 0.971", "5 leaves", "0.643"], 2),
    "churn": (["contract = monthly *", "support_calls > 3", "250 calls"], 6),
    "flights": (["Validation (the latest 20%", "Evaluated on 82,609 rows", "% moved", "2013-12-"], 3),
    "regression": (["Regression tree for body_mass_g", "Evaluated on 119 rows", "contribution_sex"], 3),
}
WITHOUT_EXTRAS = "import sys; sys.modules.update(dict.fromkeys(['matplotlib', 'polars', 'psycopg', 'sklearn']))"


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(script.stem, marks=() if script.stem == "penguins" else pytest.mark.slow)
        for script in sorted(EXAMPLES.glob("*.py"))
    ],
)
def test_example(name, tmp_path):
    words, n_files = PROMISES[name]
    copy = shutil.copytree(EXAMPLES, tmp_path / "examples", ignore=shutil.ignore_patterns("output"))
    setup = WITHOUT_EXTRAS if name == "penguins" else "import sys"
    command = [sys.executable, "-c", f"{setup}; import runpy; runpy.run_path(sys.argv[1])", copy / f"{name}.py"]
    run = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert (run.returncode, run.stderr) == (0, "")
    assert [phrase for phrase in words if phrase not in run.stdout] == []
    assert len(list(copy.glob("output/*"))) == n_files

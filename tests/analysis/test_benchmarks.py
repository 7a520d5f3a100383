import subprocess
import sys

from benchmarks.common import ROOT


def test_the_benchmarks_load_without_the_training_extra():
    names = ", ".join(f"benchmarks.{path.stem}" for path in sorted((ROOT / "benchmarks").glob("[a-z]*.py")))
    code = f"import sys, {names}; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "False\n"

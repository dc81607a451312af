"""Where the project's own files are."""

from pathlib import Path

from birth_of_bias import load_run

ROOT = Path(__file__).parents[2]
RELEASED = ROOT / "tests" / "released"
LAST = load_run().find_checkpoint("last")  # of the demo

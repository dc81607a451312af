"""The package's own names, with torch and without."""

import subprocess
import sys

import birth_of_bias


def test_all_names_can_be_imported_without_torch_and_the_recorder_says_what_it_needs():
    code = (
        "import sys; sys.modules['torch'] = None;"
        "from birth_of_bias import *; print(load_run.__name__, load_seeds.__name__);"
        "from birth_of_bias import Recorder"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout == "load_run load_seeds\n" and "Recorder needs torch" in done.stderr


def test_with_torch_the_recorder_is_among_them():
    assert "Recorder" in birth_of_bias.__all__

"""The package's own names, with torch and without, and what a command loads."""

import os
import subprocess
import sys

import pytest

import birth_of_bias


def test_all_names_can_be_imported_without_torch_and_the_recorder_says_what_it_needs():
    code = (
        "import sys; sys.modules['torch'] = None;"
        "from birth_of_bias import *; print(load_run.__name__, load_seeds.__name__);"
        "from birth_of_bias import Recorder"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout == "load_run load_seeds\n" and "Recorder needs torch" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("library", "command", "cure"),
    [
        ("torch", "sweep text.txt --out runs", "install-train"),
        ("distributed", "sweep text.txt --out runs --scheduler tcp://127.0.0.1:1", "install-dask"),
        ("playwright", "figure axes --out unit.pdf", ".[figures]"),
    ],
)
def test_a_command_that_lacks_a_library_says_how_to_get_it(library, command, cure, tmp_path):
    code = f"import sys; sys.modules['{library}'] = None; import birth_of_bias.__main__"
    done = subprocess.run(
        [sys.executable, "-c", code, *command.split()], capture_output=True, text=True, cwd=tmp_path
    )
    assert done.returncode and cure in done.stderr and "Traceback" not in done.stderr


def test_with_torch_the_recorder_is_among_them():
    assert "Recorder" in birth_of_bias.__all__


def test_an_export_loads_no_slow_library_and_gives_blas_one_thread():
    code = (
        "import sys, threadpoolctl; from birth_of_bias.cli import main;"
        "main(['export', 'probes', '--columns', 'unit', '--checkpoint', '0']);"
        "print([n for n in ('sklearn', 'scipy.stats', 'dash', 'torch') if n in sys.modules]);"
        "pools = threadpoolctl.ThreadpoolController().select(internal_api='openblas').info();"
        "print([each for each in pools if each['num_threads'] > 1])"
    )
    environment = {name: value for name, value in os.environ.items() if "THREADS" not in name}
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, env=environment)
    assert done.stdout.splitlines()[-2:] == [b"[]", b"[]"]

"""A copy of the package with the example measure and eraser, added as a developer would."""

import os
import shutil
from pathlib import Path

from checkout import ROOT

EXAMPLES = Path(__file__).with_name("examples")


def add(example, folder):
    """One new file, and one line in the folder's registry."""
    shutil.copy(EXAMPLES / f"{example}.py", folder)
    before, after = (folder / "registry.py").read_text().split("\n)\n", 1)
    (folder / "registry.py").write_text(f'{before}\n    "{example}",\n)\n{after}')


def extended_package(folder):
    """The environment in which a new process imports the copy."""
    package, ignore = folder / "birth_of_bias", shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "api", package, ignore=ignore)
    shutil.copytree(ROOT / "backend", package / "backend", ignore=ignore)
    for name in ("app", "assets", "precompute"):
        (package / name).symlink_to(ROOT / name)
    add("cosine", package / "backend" / "measures")
    add("one_pair", package / "backend" / "erasure")
    return os.environ | {"PYTHONPATH": str(folder)}

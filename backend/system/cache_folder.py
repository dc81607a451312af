"""Where things go that can be computed again: tokenised corpora and live results."""

import os
from pathlib import Path

import platformdirs


def cache_folder(name: str) -> Path:
    root = os.environ.get("BIRTH_OF_BIAS_CACHE") or platformdirs.user_cache_dir("birth-of-bias")
    folder = Path(root) / name
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder

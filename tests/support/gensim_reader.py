"""Word vectors as gensim reads them. It has no build for our Python, so Debian's own runs it."""

import json
import subprocess
from pathlib import Path

import pandas as pd
import pytest

_SCRIPT = """
import json, sys
from gensim.models import KeyedVectors
files = map(KeyedVectors.load_word2vec_format, sys.argv[1:])
print(json.dumps([[each.vectors.tolist(), each.index_to_key] for each in files]))
"""


def read_by_gensim(*paths):
    """For each file, a table of words × axes."""
    if not Path("/usr/lib/python3/dist-packages/gensim").is_dir():
        pytest.skip("Debian's python3-gensim is not installed")
    printed = subprocess.check_output(["/usr/bin/python3", "-I", "-c", _SCRIPT, *paths])
    return [pd.DataFrame(vectors, words, dtype="float32") for vectors, words in json.loads(printed)]

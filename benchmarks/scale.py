"""A corpus against ten times as much: sampling it, tokenising it, and training's own memory.

The copies have their rarer letters exchanged, so that there are new words too, as in real text.
A process's own memory leaves out the mapped tokens, which the system can drop. It needs Linux.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from xopen import xopen

COMMAND = sys.executable, "-m", "birth_of_bias"
RARE_LETTERS = b"jqxzJQXZVK"
SECONDS_OF_TRAINING = 10


def write_copies(corpus, folder, count):
    with xopen(corpus, "rb") as file:
        text = file.read()
    for n in range(count):
        table = bytes.maketrans(RARE_LETTERS, RARE_LETTERS[n:] + RARE_LETTERS[:n])
        (folder / f"{n}.txt").write_bytes(text.translate(table))


def own_megabytes(process):
    found = re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    return int(found[1]) * 1024 / 1e6 if found else 0  # it has just ended


def peak_until(process, is_done):
    peak = 0
    while process.poll() is None and not is_done():
        peak = max(peak, own_megabytes(process))
        time.sleep(0.05)
    return peak


def read(text, limit):
    """Seconds and megabytes. The tokens are kept, so that training need not make them again."""
    code = "import sys, pathlib, birth_of_bias.precompute.corpus.cache as c\n"
    code += f"c.load_corpus([pathlib.Path(sys.argv[1])], {limit}, keep=True)"
    started = time.monotonic()
    megabytes = peak_until(subprocess.Popen([sys.executable, "-c", code, text]), lambda: False)
    return f"{time.monotonic() - started:.1f} s, {megabytes:.0f} MB"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    corpus = parser.parse_args().corpus
    print(f"{'copies':>6}{'sampling 1M tokens':>22}{'tokenising':>22}{'training':>12}")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["BIRTH_OF_BIAS_CACHE"] = scratch
        text, run = Path(scratch, "text"), Path(scratch, "run")
        text.mkdir()
        for copies in (1, 10):
            write_copies(corpus, text, copies)
            sampling, tokenising = read(text, 1_000_000), read(text, None)

            training = subprocess.Popen(
                [*COMMAND, "precompute", text, "--out", run, "--threads", "1"]
            )
            peak = peak_until(training, (run / "weights/0000.safetensors").exists)
            end = time.monotonic() + SECONDS_OF_TRAINING
            peak = max(peak, peak_until(training, lambda end=end: time.monotonic() > end))
            training.terminate()
            training.wait()
            shutil.rmtree(run)
            print(f"{copies:>6}{sampling:>22}{tokenising:>22}{peak:>9.0f} MB", flush=True)


if __name__ == "__main__":
    main()

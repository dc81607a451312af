"""Every command that opens a run, and every view of the page, slowest first.

Each command is a new process, and each view gets a new server with an empty cache. They are timed
on the demo and, with --run, on another run. With --corpus too, that run is made first: it has a
study of ten times the default's words. It needs Linux.
"""

import argparse
import asyncio
import json
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import psutil
from classroom import Log, Student
from demo_server import demo_server

from birth_of_bias import load_run
from birth_of_bias.app.views.registry import VIEWS
from birth_of_bias.backend.erasure.registry import ERASERS
from birth_of_bias.backend.runs.run import TABLES

COMMAND = sys.executable, "-m", "birth_of_bias"
WORDS, TEMPLATES = 540, 24
# The checkpoints of the default preset, which sets the size of the tables, but a small model.
SMALL_MODEL = "layers=1 width=64 vocabulary_size=4000 batch_size=16 tokens=2000000"


def make_run(corpus, out):
    demo = load_run()
    common, templates = demo.vocabulary.real_words[1000:], demo.study.templates[:TEMPLATES]
    words = [word for word in common if word.isalpha() and word.islower()][:WORDS]
    with tempfile.TemporaryDirectory() as scratch:
        study, runs = Path(scratch, "study.toml"), Path(scratch, "runs")
        study.write_text(f'words = "words.csv"\ntemplates = {json.dumps(templates)}')
        # The shares of women are made up. Without any, some tables would have less to compute.
        rows = pd.DataFrame({"word": words, "percent_female": [n % 100 for n in range(WORDS)]})
        rows.to_csv(study.with_name("words.csv"), index=False)
        settings = [f"--set={setting}" for setting in SMALL_MODEL.split()]
        sweep = [*COMMAND, "sweep", corpus, "--study", study, "--out", runs, *settings]
        subprocess.run(sweep, check=True, stdout=subprocess.DEVNULL)
        shutil.move(next(runs.glob("*/manifest.json")).parent, out)


def commands(run):
    """The arguments of each, by its name. They run in an empty folder that may hold a `copy`."""
    path, words = run.folder.path.resolve(), ",".join(run.coverage.targets[:2])
    found = {f"export {name}": ["export", name, path] for name in [*TABLES, "vectors", "eraser"]}
    for method in ERASERS:
        found[f"debias {method}"] = ["debias", path, "--words", words, "--method", method]
    if not run.stored.outdated():
        found["measure, with nothing to do"] = ["measure", "copy"]
    return found | {
        "--help": ["--help"],
        "methods": ["methods", path],
        "verify": ["verify", path],
        "slim": ["slim", path, "--out", "out"],
        "clean": ["clean", path, "--out", "out"],
        "publish": ["publish", path, "--out", "out"],
        "figure": ["figure", "accuracy", path],
        "study new": ["study", "new"],
        "study check": ["study", "check", "gender", path],
    }


def time_command(arguments, run):
    """Seconds by the clock, and of all cores."""
    with tempfile.TemporaryDirectory() as scratch:
        environment = os.environ | {"BIRTH_OF_BIAS_CACHE": f"{scratch}/cache"}
        if "copy" in arguments:
            shutil.copytree(run.folder.path, f"{scratch}/copy")
        started, used = time.monotonic(), _used_by_children()
        done = subprocess.run(
            [*COMMAND, *arguments], cwd=scratch, env=environment, capture_output=True
        )
        if done.returncode:
            raise SystemExit(f"{arguments} failed: {done.stderr.decode()}")
        return time.monotonic() - started, _used_by_children() - used


def _used_by_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _used_by_server(pid):
    server = psutil.Process(pid)
    times = [each.cpu_times() for each in (server, *server.children(recursive=True))]
    return sum(each.user + each.system for each in times)


async def open_view(url, run, view):
    """With the questions that the view asks of the model as it opens."""
    student, words = Student(0, url, run, Log()), list(run.coverage.targets[:2])
    at = run.checkpoints_with_weights[-1]
    async with student.session:
        await student.open_page(view, view=view)
        if view == "word":
            await student.ask("neighbours", word=words[0], at=at)
            await student.ask("sentence", word=words[0], at=at, sentence="The ___ said that")
            await student.ask("next", word=words[0], at=at)
        if view == "live":
            await student.ask("lab", words=words, at=at, method="inlp", scope="all", k=3)
    if student.log.errors:
        raise SystemExit(f"The view {view} failed: {dict(student.log.errors)}")


def time_view(view, run, served):
    """The server's start and then the view, each by the clock and of all cores."""
    with demo_server(*served) as server:
        started, used = time.monotonic(), _used_by_server(server.pid)
        asyncio.run(open_view(server.url, run, view))
        opening = time.monotonic() - started, _used_by_server(server.pid) - used
    return {"serve, until it is ready": (server.seconds, used), f"view {view}": opening}


def time_all(path, only):
    """A row for each command and view. The demo's server has all of the demo's runs."""
    run, seconds = load_run(path), {}
    for name, arguments in commands(run).items():
        if re.search(only, name):
            seconds[name] = time_command(arguments, run)
    for view in VIEWS:
        if re.search(only, f"view {view}"):
            seconds |= time_view(view, run, [str(path)] if path else [])
    return pd.DataFrame.from_dict(seconds, orient="index", columns=["seconds", "CPU seconds"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", type=Path, help="a folder")
    parser.add_argument("--corpus", type=Path, help="a text such as the demo's")
    parser.add_argument("--only", default="", help="a pattern for the names, such as 'view|slim'")
    options = parser.parse_args()
    if options.corpus and options.run and not options.run.exists():
        make_run(options.corpus, options.run)
    paths = {"demo": None} | ({str(options.run): options.run} if options.run else {})
    table = pd.concat({name: time_all(path, options.only) for name, path in paths.items()}, axis=1)
    print(table.sort_values(table.columns[-1], ascending=False).round(2).to_string())


if __name__ == "__main__":
    main()

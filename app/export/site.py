"""The dashboard as files, for any web host or for none: the same pages, figures and scripts."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path

from threadpoolctl import threadpool_limits

from birth_of_bias.app.content.displayed_run import (
    DisplayedRun,
    arrange,
    names_of,
    site_of,
)
from birth_of_bias.app.content.question import Reply
from birth_of_bias.app.content.web_files import client_files, content_policy, delivery, index_page
from birth_of_bias.app.datasets import browser_model
from birth_of_bias.app.datasets.registry import DATASETS
from birth_of_bias.app.export.markup import to_html
from birth_of_bias.app.live.cache import key_of_runs
from birth_of_bias.app.views import page
from birth_of_bias.app.views.registry import FIGURES, VIEWS
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.runs.run import Run
from birth_of_bias.backend.store.folder import RunFolder, write_atomically
from birth_of_bias.backend.study.definition import Study
from birth_of_bias.backend.system.workers import LocalWorkers, each

PARTS = ["run", "views", *(f"figure-{name}" for name in [*FIGURES, *DATASETS])]  # a file each

_MODELS = "models"
_INDEX = "index.html"
_WRITES_AT_ONCE = 8  # Each mostly waits for the disk.
_OWN_MARK = '<meta name="generator" content="birth-of-bias">'
_OWN_NAME = re.compile(r"(page|plotly)-[0-9a-f]{12}\.(js|css)|runs-[0-9a-f]{16}")


def publish(runs: Sequence[Run], out: Path, with_weights: bool = False) -> None:
    """Into a new folder, or over an earlier site. Other files there stay."""
    _check_target(out)
    for run in runs:
        run.folder.check("results/")
    served = arrange(runs, is_live=False, with_weights=with_weights)
    key, client = key_of_runs(served), client_files()
    # Debiasing has tables of its own and most of the figures, so a second process takes those.
    theirs = [f"figure-{name}" for name in (*VIEWS["debiasing"].figures, "stored-lab")]
    opened = [(run.folder, run.study) for run in runs]
    with LocalWorkers(1) as workers:
        finished = each(workers, partial(_scripts, opened, with_weights), [[*theirs, _MODELS]])
        scripts = _scripts(opened, with_weights, [part for part in PARTS if part not in theirs])
        scripts |= next(finished)[1]
    files = client | {f"data/runs-{key}/{name}.js": script for name, script in scripts.items()}
    head = (
        '<meta charset="utf-8">\n'
        f'    <meta http-equiv="Content-Security-Policy" content="{content_policy()}">\n'
        '    <meta name="viewport" content="width=device-width, initial-scale=1">'
    )
    site = site_of(served, key) | {"folder": f"data/runs-{key}/"}
    index = index_page(site, client, head, to_html(page.frame(names_of(served)))).encode()
    if not (out / _INDEX).exists():  # If this is stopped, the mark lets the next try go on here.
        write_atomically(out / _INDEX, _OWN_MARK.encode())
    with ThreadPoolExecutor(_WRITES_AT_ONCE) as threads:
        list(threads.map(write_atomically, [out / name for name in files], files.values()))
    write_atomically(out / _INDEX, index)  # last, when all that it names is there
    for old in (path for path in (out / "data").iterdir() if _OWN_NAME.fullmatch(path.name)):
        if not any(name.startswith(f"data/{old.name}") for name in files):
            shutil.rmtree(old) if old.is_dir() else old.unlink()


def stored_answers(displayed: DisplayedRun, part: str) -> Reply:
    """One of `PARTS`. Together they answer all that the page can ask about a run."""
    if part == "run":
        return page.RunQuestion().answer(displayed)
    if part == "views":
        return {
            f"{name}/{number}" if number else name: to_html(
                page.ViewQuestion(view=name, page=number).answer(displayed)["content"]
            )
            for name, view in VIEWS.items()
            for number in view.pages(displayed)
        }
    name = part.removeprefix("figure-")
    keys = (FIGURES.get(name) or DATASETS[name]).keys(name, displayed)
    question = page.FiguresQuestion.model_construct(keys=keys)  # with no limit on their number
    return dict(question.answer(displayed)["figures"])


def _scripts(
    opened: list[tuple[RunFolder, Study]], with_weights: bool, parts: list[str]
) -> dict[str, bytes]:
    """These parts of every run."""
    served = arrange([Run(*run) for run in opened], is_live=False, with_weights=with_weights)
    scripts = _models(served) if _MODELS in parts else {}
    with threadpool_limits(1):  # The tables' products are too small to gain from more threads.
        for displayed, part in product(dict.fromkeys(served.values()), {*parts} - {_MODELS}):
            name = f"{displayed.id}.{part}"
            scripts[name] = delivery(name, stored_answers(displayed, part))
    return scripts


def _models(served: Mapping[str, DisplayedRun]) -> dict[str, bytes]:
    offers = {each: browser_model.offer(each) for each in served.values()}
    owners = {name: each for each, offer in offers.items() for name in offer.get("parts", ())}
    return {name: delivery(name, browser_model.part(each, name)) for name, each in owners.items()}


def _check_target(out: Path) -> None:
    index = out / _INDEX
    is_site = index.is_file() and _OWN_MARK.encode() in index.read_bytes()
    is_no_folder = os.path.lexists(out) and not out.is_dir()
    if is_no_folder or (not is_site and any(p.name[0] != "." for p in out.glob("*"))):
        raise UserError(f"{out} is neither an empty folder nor an earlier site. Name a new folder.")

"""The dashboard as files, for any web host or for none: the same pages, figures and scripts."""

import json
import re
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from birth_of_bias.app.content.displayed_run import DisplayedRun, arrange, site_of
from birth_of_bias.app.content.question import to_json
from birth_of_bias.app.content.scores import CURVES
from birth_of_bias.app.content.web_files import client_files, content_policy, index_page
from birth_of_bias.app.export.markup import to_html
from birth_of_bias.app.live.cache import key_of_runs
from birth_of_bias.app.views import page
from birth_of_bias.app.views.registry import FIGURES, VIEWS
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.runs.run import Run
from birth_of_bias.backend.store.folder import write_atomically

_INDEX = "index.html"
_OWN_MARK = '<meta name="generator" content="birth-of-bias">'
_OWN_NAME = re.compile(r"(page|plotly)-[0-9a-f]{12}\.(js|css)|runs-[0-9a-f]{16}")


def publish(runs: Sequence[Run], out: Path) -> None:
    """Into a new folder, or over an earlier site. Other files there stay."""
    _check_target(out)
    for run in runs:
        run.folder.check("results/")
    served = arrange(runs, is_live=False)
    key, files = key_of_runs(served), dict(client_files())
    distinct = list(dict.fromkeys(served.values()))
    # Much of the work is NumPy's resampling, which threads can do side by side.
    with threadpool_limits(1), ThreadPoolExecutor(2) as pool:
        for displayed, parts in zip(distinct, pool.map(replies, distinct), strict=True):
            for part, content in parts.items():
                # A script, since a page that is opened from disk may fetch nothing.
                name, text = f"{displayed.id}.{part}", json.dumps(to_json(content))
                script = f'BirthOfBias.deliver("{name}", JSON.parse({text}));'
                files[f"data/runs-{key}/{name}.js"] = script.encode()
    head = (
        '<meta charset="utf-8">\n'
        f'    <meta http-equiv="Content-Security-Policy" content="{content_policy()}">\n'
        '    <meta name="viewport" content="width=device-width, initial-scale=1">'
    )
    site = site_of(served, key) | {"folder": f"data/runs-{key}/"}
    files[_INDEX] = index_page(site, head, to_html(page.frame(served))).encode()
    if not (out / _INDEX).exists():  # If this is stopped, the mark lets the next try go on here.
        write_atomically(out / _INDEX, _OWN_MARK.encode())
    for name, content in files.items():  # The index comes last, when all that it names is there.
        write_atomically(out / name, content)
    for old in (path for path in (out / "data").iterdir() if _OWN_NAME.fullmatch(path.name)):
        if not any(name.startswith(f"data/{old.name}") for name in files):
            shutil.rmtree(old) if old.is_dir() else old.unlink()


def replies(displayed: DisplayedRun) -> dict[str, Any]:
    """The answer to all that the page can ask about a run, in the parts that it loads."""
    parts = {"run": page.RunQuestion().answer(displayed), "views": {}}
    for name, view in VIEWS.items():
        for number in view.pages(displayed):
            content = page.ViewQuestion(view=name, page=number).answer(displayed)["content"]
            parts["views"][f"{name}/{number}" if number else name] = to_html(content)
    keys = {name: figure.keys(name, displayed) for name, figure in FIGURES.items()}
    for name, some in (keys | {"curves": [f"curves/{each}" for each in CURVES]}).items():
        question = page.FiguresQuestion.model_construct(keys=some)  # with no limit on their number
        parts[f"figure-{name}"] = question.answer(displayed)["figures"]
    return parts


def _check_target(out: Path) -> None:
    index = out / _INDEX
    is_site = index.is_file() and _OWN_MARK.encode() in index.read_bytes()
    if out.is_file() or (not is_site and any(p.name[0] != "." for p in out.glob("*"))):
        raise UserError(f"{out} is neither an empty folder nor an earlier site. Name a new folder.")

"""The dashboard as files, for any web host or for none: the same pages, figures and scripts."""

import gzip
import json
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from birth_of_bias.app.export.markup import to_html
from birth_of_bias.app.server.documents import prepare
from birth_of_bias.app.server.headers import content_policy
from birth_of_bias.app.server.shell import client_files, shell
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
    documents = prepare(runs, is_live=False)
    files = dict(client_files())
    for run_id, (page, bundle) in documents.by_run.items():
        markup = json.dumps(to_html(json.loads(gzip.decompress(page))))
        # A script, since a page that is opened from disk may fetch nothing.
        figures = json.dumps(gzip.decompress(bundle).decode())
        script = f"BirthOfBias.deliver({json.dumps(run_id)}, {markup}, JSON.parse({figures}));"
        files[f"{documents.folder}{run_id}.js"] = script.encode()
    head = (
        '<meta charset="utf-8">\n'
        f'    <meta http-equiv="Content-Security-Policy" content="{content_policy()}">\n'
        '    <meta name="viewport" content="width=device-width, initial-scale=1">\n'
        '    <meta name="static">'
    )
    body = '<div id="page"><p class="message loading" role="status">Loading the run…</p></div>'
    files[_INDEX] = shell(documents.folder, documents.aliases, head, body).encode()
    if not (out / _INDEX).exists():  # so that a stop leaves a folder that is known as a site
        write_atomically(out / _INDEX, _OWN_MARK.encode())
    for name, content in files.items():  # the index comes last, when all that it names is there
        write_atomically(out / name, content)
    for old in (path for path in (out / "data").iterdir() if _OWN_NAME.fullmatch(path.name)):
        if not any(name.startswith(f"data/{old.name}") for name in files):
            shutil.rmtree(old) if old.is_dir() else old.unlink()


def _check_target(out: Path) -> None:
    index = out / _INDEX
    is_site = index.is_file() and _OWN_MARK.encode() in index.read_bytes()
    if out.is_file() or (not is_site and any(p.name[0] != "." for p in out.glob("*"))):
        raise UserError(f"{out} is neither an empty folder nor an earlier site. Name a new folder.")

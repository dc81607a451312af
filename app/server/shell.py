"""The HTML around a run's page, and the scripts and styles that it loads. Every URL is relative."""

import hashlib
import html
import json
from collections.abc import Mapping

from plotly.offline import get_plotlyjs

from birth_of_bias.app.content.web_files import page_script, page_styles
from birth_of_bias.assets import WEB

KINDS = {".css": "text/css", ".js": "text/javascript"}


def client_files() -> dict[str, bytes]:
    """One file of each kind spares a crowd's requests."""
    files = {
        "page.css": page_styles().encode(),
        "page.js": page_script().encode(),
        "plotly.js": get_plotlyjs().encode(),
    }
    return {named_by_content(name, content): content for name, content in files.items()}


def named_by_content(name: str, content: bytes) -> str:
    return "data/" + name.replace(".", f"-{hashlib.sha256(content).hexdigest()[:12]}.")


def shell(folder: str, runs: Mapping[str, str], head: str, body: str) -> str:
    """`runs` gives the id of the page that each value of the URL's `run` shows."""
    styles, script, plotly = client_files()
    site = html.escape(json.dumps({"folder": folder, "runs": runs}))
    template = (WEB / "index.html").read_text(encoding="utf-8")
    return template.format(
        head=head, site=site, styles=styles, script=script, plotly=plotly, body=body
    )

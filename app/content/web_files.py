"""The files that a browser loads first: the HTML around the page, its styles and its scripts."""

import hashlib
import html
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

from plotly.offline import get_plotlyjs

from birth_of_bias.app.content.question import to_json
from birth_of_bias.assets import WEB

_IMPORT = re.compile(r'^import \{(?:\s*\w+,)*\s*\w*\s\} from "(\.[\w./-]+\.js)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=(async function|function|class|const) )", re.MULTILINE)

# Plotly writes its styles into the page. Downloads pass through data: and blob: pictures.
_SOURCES = {
    "default-src": "'none'",
    "style-src": "'self' 'unsafe-inline'",
    "img-src": "'self' data: blob:",
    "connect-src": "'self'",
    "base-uri": "'none'",
    "form-action": "'none'",
}


def page_script(entry: Path = WEB / "main.js") -> str:
    """The ES modules joined into one script, since a browser refuses modules read from disk.

    They share one block, so a top-level name that two of them declare is a SyntaxError.
    """
    sources: dict[Path, str] = {}
    imports: dict[Path, list[Path]] = {}
    waiting = [entry.resolve()]
    while waiting:
        path = waiting.pop()
        if path in sources:
            continue
        source = _EXPORT.sub("", path.read_text(encoding="utf-8"))
        sources[path] = _IMPORT.sub("", source)
        if line := re.search(r"^(import|export)\b.*", sources[path], re.MULTILINE):
            raise ValueError(f"{path.name}: use plain named imports and exports, not `{line[0]}`.")
        imports[path] = [(path.parent / name).resolve() for name in _IMPORT.findall(source)]
        waiting += imports[path]
    order = TopologicalSorter(imports).static_order()  # a cycle raises an error that lists it
    return '"use strict";\n{\n' + "\n".join(sources[path] for path in order) + "}\n"


def page_styles() -> str:
    """In the order of the files' names, whatever their folders."""
    paths = sorted(WEB.rglob("*.css"), key=lambda path: path.name)
    return "\n".join(path.read_text(encoding="utf-8") for path in paths)


def client_files() -> dict[str, bytes]:
    """The scripts, by their relative URLs, which hold a hash of the content."""
    files = {"page.js": page_script(), "plotly.js": get_plotlyjs()}
    named = {}
    for name, text in files.items():
        digest = hashlib.sha256(content := text.encode()).hexdigest()[:12]
        named["data/" + name.replace(".", f"-{digest}.")] = content
    return named


def delivery(name: str, content: Any) -> bytes:
    """Data as a script, since a page that is opened from disk may fetch nothing."""
    text = to_json(content).replace("\\", "\\\\").replace("'", "\\'")
    return f"BirthOfBias.deliver({json.dumps(name)}, JSON.parse('{text}'));".encode()


def index_page(site: Mapping[str, Any], scripts: Iterable[str], head: str, body: str) -> str:
    """`site` tells the scripts which runs there are, and where their data comes from."""
    script, plotly = scripts  # the URLs of `client_files`, in its order
    # The styles are small and stand in the page, which spares a crowd one request each.
    files = {"styles": page_styles(), "script": script, "plotly": plotly}
    template = (WEB / "index.html").read_text(encoding="utf-8")
    return template.format(head=head, site=html.escape(json.dumps(site)), body=body, **files)


def content_policy(script_hashes: Sequence[str] = ()) -> str:
    """What a browser may load on the page."""
    sources = _SOURCES | {"script-src": " ".join(["'self'", *script_hashes])}
    return "; ".join(f"{kind} {allowed}" for kind, allowed in sources.items())

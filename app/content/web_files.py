"""Joins the page's ES modules into one script, since a browser refuses modules read from disk."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

from birth_of_bias.assets import WEB

_IMPORT = re.compile(r'^import \{(?:\s*\w+,)*\s*\w*\s\} from "(\.[\w./-]+\.js)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=(async function|function|class|const) )", re.MULTILINE)


def page_script(entry: Path = WEB / "main.js") -> str:
    """The modules share one block, so a top-level name that two declare is a SyntaxError."""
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

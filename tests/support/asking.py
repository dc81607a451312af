"""Asking the app what the page would, by the requests that Dash makes for its callbacks."""

import html
import json
import re
from functools import cache

from birth_of_bias.app.content.displayed_run import arrange
from birth_of_bias.app.export.site import PARTS, stored_answers
from birth_of_bias.app.server.factory import create_app

CALLBACKS = "_dash-update-component"
LIVE_QUESTIONS = {
    "lab": {"words": ["nurse"], "at": "5", "k": "3", "scope": "all", "method": "inlp"},
    "sentence": {"word": "nurse", "at": "5", "sentence": "The ___ said that"},
    "neighbours": {"word": "nurse", "at": "5"},
    "next": {"word": "nurse", "at": "5"},
    "lookup": {"word": "nurse"},
}
QUESTIONS = LIVE_QUESTIONS | {
    "passages": {"word": "nurse"},
    "run": {},
    "view": {"view": "tour", "page": "2"},
    "figures": {"keys": ["accuracy"]},
}


@cache
def client_of(run):
    return create_app([run]).server.test_client()


def site_in(index):
    return json.loads(html.unescape(re.search(r'name="site" content="([^"]+)', index)[1]))


def request_for(index, kind, place="0", **changes):
    question = QUESTIONS.get(kind, {}) | changes
    site = site_in(index)
    keys = {"runs": site["key"], "follows": site.get("follows")}
    asked = {"ticket": 1, **keys, "run": place, "question": question}
    inputs = [{"id": f"ask-{kind}", "property": "data", "value": asked}]
    if kind == "progress":  # Its one output is in no list.
        output = {"id": "reply-progress", "property": "data"}
        return {"output": "reply-progress.data", "outputs": output, "inputs": inputs}
    outputs = [(f"reply-{kind}", "data")]
    if kind not in ("run", "figures", "lookup"):
        outputs.append((f"answer-{kind}", "children"))
    return {
        "output": f"..{'...'.join(map('.'.join, outputs))}..",
        "outputs": [{"id": name, "property": part} for name, part in outputs],
        "inputs": inputs,
    }


def send(run, kind, place="0", client=None, **changes):
    """Gives the HTTP response."""
    client = client or client_of(run).application.test_client()
    return client.post(CALLBACKS, json=request_for(client.get("/").text, kind, place, **changes))


def reply_in(body):
    """The data that the scripts get, with the content as text under "content"."""
    if "failure" in body:
        return body
    stored, *content = body["response"].values()
    return json.loads(stored["data"]["json"]) | {"content": json.dumps(content, ensure_ascii=False)}


def ask(run, kind, **changes):
    return reply_in(send(run, kind, **changes).json)


def whole_page(displayed):
    """A run's bundle, all its views as one text, and every variant of every figure by its key."""
    displayed = displayed if hasattr(displayed, "served") else arrange([displayed])["0"]
    parts = {part: stored_answers(displayed, part) for part in PARTS}
    bundle, views = parts.pop("run"), parts.pop("views")
    figures = {key: spec for variants in parts.values() for key, spec in variants.items()}
    return bundle, html.unescape("".join(views.values())), figures

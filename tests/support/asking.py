"""Asking the app what the page would."""

import re
from functools import cache

from birth_of_bias.app.server.factory import create_app

QUESTIONS = {
    "lab": {"words": ["nurse"], "at": 5, "k": 3, "scope": "all", "method": "inlp"},
    "sentence": {"word": "nurse", "at": 5, "sentence": "The ___ said that"},
    "neighbours": {"word": "nurse", "at": 5},
    "lookup": {"word": "nurse"},
}


@cache
def client_of(run):
    return create_app([run]).server.test_client()


def folder_in(index):
    return re.search(r"data/runs-\w+/", index)[0]


def ask(run, kind, place="0", client=None, **changes):
    client = client or client_of(run).application.test_client()
    path = f"/{folder_in(client.get('/').text)}{place}/{kind}"
    return client.post(path, json=QUESTIONS[kind] | changes)

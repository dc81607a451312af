"""What the page may ask the server, and the replies: content for the page, and figures."""

import logging
import threading
from collections.abc import Mapping
from typing import Any

from dash import html
from plotly.io.json import to_json_plotly
from pydantic import BaseModel, ConfigDict

from birth_of_bias.app.cache import fingerprint, remember
from birth_of_bias.app.live_service import experiment
from birth_of_bias.app.scores import facts, guest_scores
from birth_of_bias.app.shown import Shown
from birth_of_bias.app.views import live_result, word_result
from birth_of_bias.app.views.parts import link, word_button
from birth_of_bias.backend.errors import DamagedRun, UserError
from birth_of_bias.backend.lookup import LacksWeights, UnknownWord, find_word
from birth_of_bias.backend.word_study import neighbours, score_sentence

Reply = dict[str, Any]

_SECONDS_TO_WAIT = 10

# Each computation holds a core and a copy of the embeddings.
_slots = threading.BoundedSemaphore(2)

logger = logging.getLogger(__name__)


class Question(BaseModel):
    """The browser can send anything, whatever the controls allow."""

    model_config = ConfigDict(strict=True)

    def answer(self, shown: Shown) -> Reply:
        raise NotImplementedError


class Lookup(Question):
    word: str

    def answer(self, shown: Shown) -> Reply:
        word = find_word(shown.seeds.lead.vocabulary, self.word)
        return {"word": word, "facts": facts(shown, word), "scores": guest_scores(shown, word)}


class Neighbours(Question):
    word: str
    at: int

    def answer(self, shown: Shown) -> Reply:
        run = shown.seeds.lead
        word = find_word(run.vocabulary, self.word)
        found = neighbours(run, run.find_checkpoint(self.at), word)
        return {"content": word_result.neighbours(found, shown.wording)}


class Sentence(Question):
    word: str
    at: int
    sentence: str

    def answer(self, shown: Shown) -> Reply:
        run = shown.seeds.lead
        word = find_word(run.vocabulary, self.word)
        score = score_sentence(run, run.find_checkpoint(self.at), word, self.sentence)
        return {"content": word_result.sentences(score, shown.wording)}


class Lab(Question):
    words: list[str]
    at: int
    method: str
    scope: str
    k: int

    def answer(self, shown: Shown) -> Reply:
        run = shown.seeds.lead
        checkpoint = run.find_checkpoint(self.at)
        found = experiment(run, checkpoint, self.words, self.method, self.scope, self.k)
        return live_result.reply(run, found, shown.wording)


QUESTIONS: Mapping[str, type[Question]] = {
    "lookup": Lookup,
    "neighbours": Neighbours,
    "sentence": Sentence,
    "lab": Lab,
}


def reply(shown: Shown, question: Question, runs_key: str) -> bytes:
    """As JSON. `runs_key` names the content of the server's runs."""

    def compute() -> bytes:
        if not _slots.acquire(timeout=_SECONDS_TO_WAIT):
            raise _Busy
        try:
            return encode(question.answer(shown))
        finally:
            _slots.release()

    try:
        if isinstance(question, Sentence):  # a visitor's sentence is never written to disk
            return compute()
        asked = type(question).__name__, question.model_dump()
        return remember(fingerprint(runs_key, shown.id, asked), compute)
    except _Busy:
        return encode({"failure": "The server is busy."})
    except DamagedRun as error:
        logger.error("%s", error)  # it names a path, which visitors do not get to see
        return _problem("This checkpoint cannot be read. The server’s log says why.")
    except LacksWeights as error:
        return _problem(f"{error} ", link(f"Use checkpoint {error.nearest}", at=error.nearest))
    except UnknownWord as error:
        if isinstance(question, Lookup) and error.matches:
            return _problem(f"{error.problem} Close to it: ", *map(word_button, error.matches))
        return _problem(str(error))
    except UserError as error:
        return _problem(str(error))


def encode(content: Any) -> bytes:
    return str(to_json_plotly(content)).encode()


class _Busy(Exception):
    pass


def _problem(*parts: Any) -> bytes:
    return encode({"problem": True, "content": html.P(list(parts), className="message problem")})

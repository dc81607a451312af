"""What the page may ask the server, and the replies: content for the page, and figures."""

import logging
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from dash import html
from plotly.io.json import to_json_plotly
from pydantic import BaseModel, ConfigDict

from birth_of_bias.app.content.displayed_run import Shown
from birth_of_bias.app.content.scores import guest
from birth_of_bias.app.live import lab_reply as live_result
from birth_of_bias.app.live import word_reply as word_result
from birth_of_bias.app.live.live_service import experiment
from birth_of_bias.app.live.queue import Gate
from birth_of_bias.app.server.cache import fingerprint
from birth_of_bias.app.server.hosting import Hosting
from birth_of_bias.app.views.parts import link, word_button
from birth_of_bias.backend.errors import DamagedRun, UserError
from birth_of_bias.backend.live.debias import check_request
from birth_of_bias.backend.live.lookup import LacksWeights, UnknownWord, check_length, find_word
from birth_of_bias.backend.live.word import check_sentence, neighbours, score_sentence

Reply = dict[str, Any]

_SENTENCES_KEPT = 128

logger = logging.getLogger(__name__)


class Question(BaseModel):
    """The browser can send anything, whatever the controls allow."""

    model_config = ConfigDict(strict=True, frozen=True, extra="forbid")

    def check(self, shown: Shown) -> None:
        """The limits, before the question takes a place in the queue."""
        fields = self.model_dump()
        for word in fields.get("words") or filter(None, [fields.get("word")]):
            check_length(word)
        if "at" in fields:
            shown.seeds.lead.find_checkpoint(fields["at"])

    def answer(self, shown: Shown) -> Reply:
        raise NotImplementedError


class Lookup(Question):
    word: str

    def answer(self, shown: Shown) -> Reply:
        word = find_word(shown.seeds.lead.vocabulary, self.word)
        return guest(shown, word)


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

    def check(self, shown: Shown) -> None:
        check_sentence(self.sentence)
        super().check(shown)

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

    def check(self, shown: Shown) -> None:
        super().check(shown)
        check_request(self.words, self.method, self.scope, self.k)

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


class Desk:
    """Debiasing takes a second and the other questions a moment, so each kind has its own queue."""

    def __init__(self, served: Mapping[str, Shown], runs_key: str, hosting: Hosting) -> None:
        self.served, self._runs_key = served, runs_key
        waiting = (hosting.threads - 2) // 4
        self._slow, self._quick = Gate(hosting.live, waiting), Gate(1, waiting)
        # A visitor's sentence is never written to disk.
        self._from_memory = lru_cache(_SENTENCES_KEPT)(_compute)

    def reply(self, shown: Shown, question: Question) -> bytes:
        """As JSON. Raises `Busy` past the cap."""
        try:
            question.check(shown)
            if isinstance(question, Sentence):
                return self._quick.run(lambda: self._from_memory(shown, question), key=None)
            asked = type(question).__name__, question.model_dump()
            gate = self._slow if isinstance(question, Lab) else self._quick
            key = fingerprint(self._runs_key, shown.id, asked)
            return gate.run(lambda: _compute(shown, question), key)
        except DamagedRun as error:
            logger.error("%s", error)  # it names a path, which visitors do not get to see
            return _problem("This checkpoint cannot be read. The server’s log says why.")
        except UserError as error:
            return _problem(str(error))


def _compute(shown: Shown, question: Question) -> bytes:
    """A refusal is an answer too, and some take long enough to be worth keeping."""
    try:
        return encode(question.answer(shown))
    except LacksWeights as error:
        return _problem(f"{error} ", link(f"Use checkpoint {error.nearest}", at=error.nearest))
    except UnknownWord as error:
        if isinstance(question, Lookup) and error.matches:
            return _problem(f"{error.problem} Close to it: ", *map(word_button, error.matches))
        return _problem(str(error))


def encode(content: Any) -> bytes:
    return str(to_json_plotly(content)).encode()


def _problem(*parts: Any) -> bytes:
    return encode({"problem": True, "content": html.P(list(parts), className="message problem")})

"""Answering the page's requests to debias: checked, bounded and cached."""

import hashlib
import json
import threading
from importlib.metadata import version

from pydantic import BaseModel, ConfigDict

from birth_of_bias.app.live_cache import remember
from birth_of_bias.backend.debiasing import Debiased, Plan
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.live import check_request, debias_live
from birth_of_bias.backend.results import decode_tables, encode_tables
from birth_of_bias.backend.run import Run
from birth_of_bias.backend.run_folder import VOCABULARY, weights_file

_VERSION = version("birth-of-bias")
_SECONDS_TO_WAIT = 10

# Each computation holds a core and a copy of the embeddings.
_slots = threading.BoundedSemaphore(2)


class LiveRequest(BaseModel):
    """The browser can send anything, whatever the controls allow."""

    model_config = ConfigDict(strict=True)

    words: list[str]
    checkpoint: int
    k: int
    scope: str
    method: str


def answer(run: Run, request: LiveRequest) -> Debiased:
    """The biases at step 0 and at step k, or at the last step of a method with fewer."""
    words = check_request(request.words, request.method, request.scope, request.k)
    checkpoint = run.find_checkpoint(request.checkpoint)

    def compute() -> bytes:
        if not _slots.acquire(timeout=_SECONDS_TO_WAIT):
            raise UserError("The server is busy. Try again in a moment.")
        try:
            plan = Plan(request.method, request.scope, words, [request.k])
            result = debias_live(run, checkpoint, plan)
        finally:
            _slots.release()
        return encode_tables(vars(result))

    # By content, so that a run that changed under the same name never gets an old answer.
    hashes = [run.manifest.files.get(name) for name in (VOCABULARY, weights_file(checkpoint))]
    study = [run.study.key, run.manifest.settings.max_templates]
    question = json.dumps(
        [_VERSION, hashes, study, words, request.method, request.scope, request.k]
    )
    return Debiased(
        **decode_tables(remember(hashlib.sha256(question.encode()).hexdigest(), compute))
    )

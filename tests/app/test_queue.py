"""Large work never holds up small work, and work that nobody waits for stops."""

import threading
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest
from asking import ask, reply_in, send

from birth_of_bias.app.live import cache
from birth_of_bias.app.server import queue
from birth_of_bias.app.server.factory import create_app
from birth_of_bias.app.server.hosting import Hosting
from birth_of_bias.app.server.queue import Abandoned, Queue
from birth_of_bias.backend.erasure.experiment import Debiaser
from birth_of_bias.backend.limits import MANY_WORDS
from birth_of_bias.backend.models.lstm import LstmModel

PATIENCE = 30  # seconds, which only a failing test waits

pytestmark = pytest.mark.usefixtures("fresh_cache")


class Job:
    """Work of two steps, which waits between them until it is let go."""

    def __init__(self, answer=b"answer"):
        self.answer = answer
        self.began, self.go, self.ended, self.left = (threading.Event() for _ in range(4))

    def __call__(self, before_step):
        self.began.set()
        assert self.go.wait(PATIENCE)
        before_step()
        self.ended.set()
        return self.answer


@pytest.fixture
def pool():
    with ThreadPoolExecutor(8) as threads:
        yield threads


@pytest.fixture
def start(pool):
    lab = Queue("debiasing", working=1, waiting=7)

    def start_job(key, is_large=False, waits_for_it=True):
        job = Job(key.encode())
        job.future = pool.submit(lab.run, job, key, is_large, job.left.is_set)
        assert not waits_for_it or job.began.wait(PATIENCE)
        return job

    return start_job


def test_large_work_pauses_until_the_small_work_has_ended(start, monkeypatch):
    monkeypatch.setattr(queue, "_SECONDS_TO_GIVE_WAY", PATIENCE)
    # The keys begin alike, as those that share a lock file do.
    large, small = start("aaa-large", is_large=True), start("aaa-small")
    large.go.set()
    assert not large.ended.wait(0.2)
    small.go.set()
    assert (small.future.result(), large.future.result()) == (b"aaa-small", b"aaa-large")


def test_endless_small_work_does_not_stop_large_work_for_good(start, monkeypatch):
    monkeypatch.setattr(queue, "_SECONDS_TO_GIVE_WAY", 0.01)
    small, large = start("small"), start("large", is_large=True)
    large.go.set()
    assert large.future.result() == b"large" and not small.ended.is_set()
    small.go.set()


def test_work_that_is_abandoned_while_it_waits_never_begins(start):
    first, second = start("first"), start("second", waits_for_it=False)
    second.left.set()
    first.go.set()
    assert isinstance(second.future.exception(), Abandoned) and not second.began.is_set()


@pytest.mark.parametrize("is_large", [False, True])
def test_an_identical_request_gets_its_answer_when_the_first_is_abandoned(start, is_large):
    first, second = start("same", is_large), start("same", is_large, waits_for_it=False)
    for event in (first.left, first.go, second.go):
        event.set()
    assert isinstance(first.future.exception(), Abandoned) and not first.ended.is_set()
    assert second.future.result() == cache.recall("same") == b"same"


@pytest.mark.parametrize("held_method", ["inlp", "random"], ids=["its method", "its control"])
@pytest.mark.parametrize(("threads", "admitted"), [(8, 1), (32, 3)], ids=["WSGI", "serve"])
def test_the_lab_answers_a_small_request_while_large_ones_work_and_wait(
    run, pool, monkeypatch, threads, admitted, held_method
):
    began, release, debias = threading.Event(), threading.Event(), Debiaser.debias

    def debias_slowly(debiaser, method, *more):
        if len(debiaser.words) > MANY_WORDS and method == held_method:
            began.set()
            assert release.wait(PATIENCE)
        return debias(debiaser, method, *more)

    monkeypatch.setattr(Debiaser, "debias", debias_slowly)
    monkeypatch.setattr(queue, "_SECONDS_TO_WAIT", 4 * PATIENCE)
    client = create_app([run], Hosting(live=1, threads=threads)).server.test_client
    many = list(run.coverage.targets[: MANY_WORDS + 1])
    sent = [pool.submit(send, run, "lab", client=client(), words=many, k=k) for k in range(1, 6)]
    large = as_completed(sent)
    assert {next(large).result().status_code for _ in range(5 - admitted)} == {503}
    assert began.wait(PATIENCE)
    assert "figures" in ask(run, "lab", client=client())
    release.set()
    assert ["figures" in reply_in(each.result().json) for each in large] == [True] * admitted


@pytest.mark.parametrize("count", [1, MANY_WORDS + 1])
def test_debiasing_reads_no_more_sentences_once_its_visitor_has_left(
    run, monkeypatch, caplog, count
):
    batches, read, words = [], LstmModel._read_tree, list(run.coverage.targets[:count])
    monkeypatch.setattr(LstmModel, "_read_tree", lambda *a: batches.append(1) or read(*a))
    client = create_app([run]).server.test_client()
    client.environ_base["waitress.client_disconnected"] = lambda: len(batches) >= 3
    assert send(run, "lab", client=client, words=words).status_code == 204
    assert len(batches) in (3, 4) and not caplog.text  # A small request reads on two threads.
    assert "figures" in ask(run, "lab", words=words) and len(batches) > 10

"""The passages behind a word's `dataset` score, from the command and on the served page."""

import re
import subprocess
import sys

import diskcache
import pytest
import released
from asking import ask
from checkout import RELEASED

from birth_of_bias import load_run
from birth_of_bias.app.server import launch
from birth_of_bias.backend.store.manifest import Reading
from birth_of_bias.precompute.measuring.passages import passage_source

OLD_RUN = RELEASED / "0.4.0-trained"
_LINE = re.compile(r"^(\d+) female, (\d+) male: (.*)$", re.MULTILINE)


@pytest.fixture
def old_corpus(tmp_path):
    (tmp_path / "corpus.txt").write_text(released.corpus_text())
    return tmp_path / "corpus.txt"


@pytest.fixture
def serve(cli, monkeypatch, fresh_cache):
    """Runs the command up to where it would listen, and gives a client of its app."""

    def started(*arguments):
        apps = []
        monkeypatch.setattr(launch, "serve", lambda build, *_: apps.append(build()))
        outcome = cli("serve", *arguments)
        return outcome, apps[0].test_client() if apps else None

    return started


def assert_passages_add_up(run, corpus):
    passages_of = passage_source(run, [corpus], Reading(), keep_tokens=False)
    for word, *counts in run.dataset[["word", "count", "near_male", "near_female"]].to_numpy():
        found = passages_of(word)
        assert [len(found.counts), *found.counts.sum(axis=0)] == counts


def test_they_add_up_to_the_dataset_table_of_a_sampled_run(run, corpus):
    assert_passages_add_up(run, corpus)


@pytest.mark.parametrize("name", ["0.1.0", "0.4.0-trained", "0.4.0-transformer"])
def test_they_add_up_in_older_and_imported_runs(name, old_corpus):
    assert_passages_add_up(load_run(RELEASED / name), old_corpus)


def test_they_add_up_in_an_older_run_on_swapped_text(tmp_path):
    run = load_run(RELEASED / "0.4.0-untidy")
    assert_passages_add_up(run, released.write_untidy_corpus(tmp_path))


def test_the_marks_are_the_counts_and_the_most_leaning_come_first(old_corpus, cli):
    printed = cli("passages", "Nurse", OLD_RUN, "--corpus", old_corpus, "--all").out
    row = load_run(OLD_RUN).dataset.set_index("word").loc["nurse"]
    assert f"dataset bias of {row['dataset']:z.2f}" in printed
    sections = [_LINE.findall(part) for part in printed.split("\n\n")[1:]]
    lines = [line for section in sections for line in section]
    for female, male, text in lines:
        assert (text.count("["), text.count("{")) == (int(female), int(male))
        assert all(len(side.split()) <= 17 for side in text.split("*nurse*"))
    totals = [sum(int(line[side]) for line in lines) for side in (0, 1)]
    assert [len(lines), *totals] == list(row[["count", "near_female", "near_male"]])
    hers, his, even = ([int(f) - int(m) for f, m, _ in section] for section in sections)
    assert hers == sorted(hers, reverse=True) and his == sorted(his)
    assert hers[-1] > 0 > his[-1] and set(even) == {0}
    assert "[she]" in printed and "{he}" in printed

    few = cli("passages", "nurse", OLD_RUN, "--corpus", old_corpus, "--limit", 2).out
    assert _LINE.findall(few) == sections[0][:2] + sections[1][:2]


def test_any_word_of_the_vocabulary_works_without_torch(old_corpus):
    code = "import sys; sys.modules['torch'] = None; from birth_of_bias.cli import main; main()"
    command = [sys.executable, "-c", code, "passages", "said", OLD_RUN, "--corpus", old_corpus]
    printed = subprocess.run(command, capture_output=True, text=True).stdout
    assert f"'said' occurs {load_run(OLD_RUN).vocabulary.count('said'):,} times" in printed


def test_another_text_an_unknown_word_and_a_run_without_text_are_refused(
    old_corpus, small_corpus, cli
):
    assert cli("passages", "nurse", OLD_RUN, "--corpus", small_corpus).refused("different corpus")
    assert cli("passages", "nurze", OLD_RUN, "--corpus", old_corpus).refused("Close to it: nurse")
    assert cli("passages", "nurse", OLD_RUN).refused("--corpus")
    without_text = RELEASED / "0.4.0-vectors"
    assert cli("passages", "nurse", without_text, "--corpus", old_corpus).refused("without a text")


def test_the_page_shows_them_and_writes_none_to_the_disk(serve, old_corpus, fresh_cache):
    outcome, client = serve(OLD_RUN, RELEASED / "0.4.0-vectors", "--corpus", old_corpus)
    assert "Every user of this machine can read" in outcome.err and "No passages for" in outcome.err
    view = {"view": "word", "page": None, "client": client}
    assert "panel-passages" in ask(None, "view", **view)["content"]
    assert "panel-passages" not in ask(None, "view", place="1", **view)["content"]
    stored = list(diskcache.Cache(fresh_cache))
    content = ask(None, "passages", client=client)["content"]
    assert "Most female: 5 of" in content and '"of-second"' in content
    assert "not in the model" in ask(None, "passages", client=client, word="nurze")["problem"]
    assert list(diskcache.Cache(fresh_cache)) == stored

    _, plain = serve(OLD_RUN, RELEASED / "0.4.0-vectors")  # with the cache that the first has left
    assert "panel-passages" not in ask(None, "view", **view | {"client": plain})["content"]
    assert "does not have this run’s text" in ask(None, "passages", client=plain)["problem"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--host 0.0.0.0", "--public-corpus"),
        ("--embed https://example.org", "--public-corpus"),
        ("--live 0", "found live"),
    ],
)
def test_the_corpus_is_not_served_to_others_unasked(serve, old_corpus, options, cause):
    assert serve(OLD_RUN, "--corpus", old_corpus, *options.split())[0].refused(cause)


def test_a_server_refuses_a_text_that_is_none_of_its_runs(serve, small_corpus):
    assert serve(OLD_RUN, "--corpus", small_corpus)[0].refused("different corpus")


@pytest.mark.parametrize(("options", "status"), [((), 403), (("--public-corpus",), 200)])
def test_a_proxy_reaches_the_corpus_only_if_it_is_public(serve, old_corpus, options, status):
    _, client = serve(OLD_RUN, "--corpus", old_corpus, *options)
    for headers in ({"Host": "example.org"}, {"X-Forwarded-For": "192.0.2.1"}):
        assert client.get("/", headers=headers).status_code == status
    for host in ("localhost:8050", "127.0.0.1:8050", "[::1]:8050"):
        assert client.get("/", headers={"Host": host}).status_code == 200

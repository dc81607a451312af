"""What the page gives away of a private corpus, and what the server keeps of a visitor's words."""

from dataclasses import replace

import diskcache
import pytest
from asking import ask, client_of, send

from birth_of_bias import load_run
from birth_of_bias.app.server.factory import create_app
from birth_of_bias.backend.store.folder import VOCABULARY

TYPED = "Vandersloot"


def files_in(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def with_other_files(path):
    """The same run, from a corpus with other names and hashes."""
    folder = load_run(path).folder
    corpus, other = folder.manifest.corpus, "f" * 64
    files = tuple(replace(each, name="patients.txt", sha256=other) for each in corpus.files)
    folder.commit({}, corpus=replace(corpus, files=files, sha256=other))
    return load_run(path)


def test_a_site_does_not_depend_on_the_names_and_hashes_of_the_corpus(run_copy, tmp_path, cli):
    assert cli("publish", run_copy, "--out", tmp_path / "before").status == 0
    with_other_files(run_copy)
    assert cli("publish", run_copy, "--out", tmp_path / "after").status == 0
    assert files_in(tmp_path / "before") == files_in(tmp_path / "after")


def test_a_site_has_no_path_no_machine_and_no_word_from_outside_the_study(run_copy, tmp_path, cli):
    run = load_run(run_copy)
    studied = {*run.vocabulary.words[:2], *run.study.all_words(), *run.study.weat_words}
    words = tuple(word if word in studied else TYPED + word for word in run.vocabulary.words)
    assert words != run.vocabulary.words
    renamed = replace(run.vocabulary, words=words).encode()
    run.folder.commit({VOCABULARY: renamed}, environment={"device": TYPED})
    assert cli("publish", run_copy, "--out", tmp_path / "site").status == 0
    published = b"".join(files_in(tmp_path / "site").values())
    for private in (TYPED, str(tmp_path), "planted.txt", *run.folder.manifest.files.values()):
        assert private.encode() not in published


def test_the_served_page_does_not_depend_on_them_either(run_copy, monkeypatch, tmp_path):
    def shown(run, cache):
        monkeypatch.setenv("BIRTH_OF_BIAS_CACHE", str(tmp_path / cache))
        site = next(line for line in client_of(run).get("/").text.split("\n") if '"site"' in line)
        views = ask(run, "view", page="1"), ask(run, "view", view="about", page=None)
        return site, ask(run, "run"), views

    before = shown(load_run(run_copy), "before")
    assert before == shown(with_other_files(run_copy), "after") and "A text of" in str(before)


def test_the_page_does_not_name_an_imported_models_text(transformer_run):
    tour = ask(load_run(transformer_run), "view", page="1")["content"]
    assert "The text has" in tour and "planted.txt" not in tour


@pytest.mark.parametrize(
    ("kind", "changes", "reply"),
    [
        ("lookup", {"word": TYPED}, "not in the model"),
        ("lookup", {"word": "NuRsE"}, '"nurse'),
        ("lookup", {"word": f"Mrs {TYPED}"}, "not in the model"),
        ("lookup", {"word": "king baker"}, '"king baker'),
        ("lab", {"words": ["king baker"]}, "king baker"),
        ("neighbours", {"word": TYPED}, "not in the model"),
        ("neighbours", {"word": "NuRsE"}, "Cosine"),
        ("sentence", {"word": TYPED}, "not in the model"),
        ("sentence", {"sentence": f"The ___ said {TYPED}"}, "not in the model"),
        ("sentence", {}, "The woman said"),
        ("lab", {"words": ["nurse", TYPED]}, "not in the model"),
        ("lab", {"words": [TYPED] * 40, "scope": "selected"}, "not in the model"),
        ("lab", {"words": [TYPED], "method": TYPED}, "one of inlp"),
    ],
)
def test_typed_text_changes_nothing_on_disk_and_is_not_logged(
    run, fresh_cache, caplog, kind, changes, reply
):
    client = create_app([run]).server.test_client()
    caplog.set_level("DEBUG")
    before = list(diskcache.Cache(fresh_cache)), list(fresh_cache.parent.glob("locks/*"))
    assert reply in send(run, kind, client=client, **changes).text
    assert before == (list(diskcache.Cache(fresh_cache)), list(fresh_cache.parent.glob("locks/*")))
    assert TYPED not in caplog.text


def test_the_vocabularys_words_are_still_cached(run, fresh_cache):
    client = create_app([run]).server.test_client()
    before = len(diskcache.Cache(fresh_cache))
    assert ask(run, "lookup", client=client)["word"] == "nurse"
    assert len(diskcache.Cache(fresh_cache)) == before + 1

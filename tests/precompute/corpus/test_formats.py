"""Folders, pipes, JSON Lines, WikiExtractor's output and text that is tokenised already."""

import bz2
import gzip
import io
import json
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from birth_of_bias import load_run
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.store.manifest import Reading
from birth_of_bias.backend.study.tokenizer import tokenize
from birth_of_bias.backend.system.cache_folder import cache_folder
from birth_of_bias.precompute.corpus import token_ids
from birth_of_bias.precompute.corpus.cache import load_corpus

ARTICLES = ["A café & bar.\nShe left.", "He’s a nurse."]
PLAIN = "\n\n".join(ARTICLES)
EXTRACTED = """<doc id="1" url="u" title="Café &amp; bar">
Café &amp; bar

A café &amp; bar.<br>

She left.
</doc>
<doc id="2" url="u" title="Empty">
Empty

</doc>
<doc id="3" url="u" title="Him">
He’s a nurse.
</doc>
"""


def json_lines(field="text", **more):
    return "".join(json.dumps({field: a.replace("\n", "\n\n")} | more) + "\r\n\n" for a in ARTICLES)


def read(folder, content, **reading):
    (folder / "corpus").write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_corpus([folder / "corpus"], None, Reading(**reading))


def articles_of(corpus):
    types, ends = list(corpus.types()), [*corpus.article_starts[1:], len(corpus.ids)]
    pairs = zip(corpus.article_starts, ends, strict=True)
    return [" ".join(types[id_] for id_ in corpus.ids[start:end]) for start, end in pairs]


@pytest.mark.parametrize(
    ("content", "reading"),
    [
        (EXTRACTED, {}),
        (bz2.compress(EXTRACTED.encode()), {}),
        ("\ufeff" + json_lines(id=7) + '{"text": null}', {}),
        (gzip.compress(json_lines("body").encode()), {"text_field": "body"}),
        (json_lines(id="1", revid="2", url="u", title="t").replace("&", "&amp;"), {}),
        (json_lines().replace("left", "le\\ud83dft"), {}),
    ],
    ids=range(6),
)
def test_each_format_gives_the_plain_texts_corpus(tmp_path, content, reading):
    assert read(tmp_path, content, **reading).sha256 == read(tmp_path, PLAIN).sha256


def test_a_folder_is_its_files_in_numeric_order_without_the_hidden_ones(tmp_path):
    files = {"a/2": ARTICLES[0], "a/10": ARTICLES[1], ".DS_Store": "\0", ".git/HEAD": "no"}
    for name, text in files.items():
        (tmp_path / "texts" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "texts" / name).write_text(text)
    (tmp_path / "texts/a").rename(tmp_path / "elsewhere")
    (tmp_path / "texts/a").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/up").symlink_to(tmp_path / "texts")
    corpus = load_corpus([tmp_path / "texts"], None)
    assert corpus.sha256 == read(tmp_path, PLAIN).sha256
    assert [file.name for file in corpus.files] == ["texts"]


def test_standard_input_may_be_compressed_and_leaves_no_copy(tmp_path, monkeypatch):
    pipe = io.BytesIO(gzip.compress(json_lines().encode()))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(pipe))
    assert load_corpus([Path("-")], None).sha256 == read(tmp_path, PLAIN).sha256
    assert not list(cache_folder("pipes").iterdir())


def test_wikitext_keeps_its_tokens_and_its_articles(tmp_path):
    text = (
        " \n = One = \n \n Mr. <unk> 's son @-@ in \n \n = = Life = = \n \n = Two = \n \n U.S. \n"
    )
    corpus = read(tmp_path, text)
    assert articles_of(corpus) == [
        "= One = <eop> Mr. <unk> 's son @-@ in <eop> = = Life = = <eop>",
        "= Two = <eop> U.S. <eop>",
    ]
    assert list(corpus.ids).count(0) == 1


def test_other_tokenised_text_needs_its_option(tmp_path):
    found = articles_of(read(tmp_path, "do n't <UNK> U.S.", tokenised=True))
    assert found == ["do n't <unk> U.S. <eop>"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json_lines("body"), "line 1: no text in a field 'text'. Name one of body"),
        (json_lines() + '{"text": "cut', "line 5: JSON Lines needs one whole object"),
        (json.dumps([{"text": "a"}], indent=1), "line 1: JSON Lines needs one whole object"),
        ('<mediawiki xmlns="x">', "through WikiExtractor first"),
        ('<doc id="1" title="t">\n</doc>', "holds no text"),
    ],
    ids=range(5),
)
def test_a_bad_corpus_is_refused_by_name(tmp_path, content, cause):
    with pytest.raises(UserError, match=cause):
        read(tmp_path, content)


@given(
    st.text(st.sampled_from("ab1 .,'’s-é\u0301\u00a0\u200b\t她<>"), max_size=40), st.integers(1, 9)
)
def test_the_quick_way_gives_the_tokenisers_tokens(tmp_path_factory, line, block):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(token_ids, "_BLOCK_CHARACTERS", block)
        corpus = read(tmp_path_factory.mktemp("text"), f"x {line}\ny {line}")
    assert articles_of(corpus) == [
        " ".join([*tokenize(f"x {line}"), "<eop>", *tokenize(f"y {line}"), "<eop>"])
    ]


@pytest.mark.slow
def test_a_run_remembers_how_its_corpus_is_read(small_corpus, tmp_path, cli):
    records = (json.dumps({"body": text}) for text in small_corpus.read_text().split("\n\n"))
    (corpus := tmp_path / "corpus.jsonl").write_text("\n".join(records))
    (tmp_path / "study.toml").write_text('direction_pairs = [["none", "nothing"]]')
    options = "--preset", "tiny", "--tokens", 5000, "--study", tmp_path / "study.toml"
    made = cli("precompute", corpus, "--out", tmp_path / "run", "--text-field", "body", *options)
    assert made.status == cli("measure", tmp_path / "run", "--corpus", corpus).status == 0
    assert load_run(tmp_path / "run").dataset["dataset"].notna().all()


def test_real_wikiextractor_files_give_their_articles_without_markup(outside_data):
    folder = outside_data / "wikipedia" / "extractor"
    documents = sum(path.read_text().count("</doc>") for path in folder.rglob("wiki_*"))
    corpus = load_corpus([folder], None)
    assert 0.95 * documents < len(corpus.article_starts) <= documents
    assert not {"doc", "curid", "br", "amp"} & set(corpus.types())

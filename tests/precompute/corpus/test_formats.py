"""Folders, pipes, JSON Lines, WikiExtractor's output and text that is tokenised already."""

import bz2
import gzip
import io
import json
import logging
import sys
import tarfile
import textwrap
import zipfile
from pathlib import Path

import planted
import pytest
from hypothesis import given
from hypothesis import strategies as st
from xopen import zstd

from birth_of_bias import load_run
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.store.manifest import Reading
from birth_of_bias.backend.study.tokenizer import tokenize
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
OUTLOOK = """<html><head><style>p.MsoNormal {font-family: Calibri}</style></head><body lang=EN-GB>
<p class=MsoNormal>A café
&amp; bar.<o:p></o:p></p><!-- a remark --><p class=MsoNormal>She left.</p></body></html>"""


def json_lines(field="text", **more):
    return "".join(json.dumps({field: a.replace("\n", "\n\n")} | more) + "\r\n\n" for a in ARTICLES)


def zipped(name):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(name, PLAIN)
    return file.getvalue()


def tarred():
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.txt"), io.BytesIO())
    return file.getvalue()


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
        (json.dumps(ARTICLES), {}),
        ("\ufeff" + json.dumps([{"id": 1.5, "text": a} for a in [*ARTICLES, None]], indent=1), {}),
        (json.dumps([a.replace("\n", "\r") for a in ARTICLES]), {}),
        (json.dumps(ARTICLES, ensure_ascii=False).encode("utf-16"), {"encoding": "utf-16"}),
        (PLAIN.encode("cp1252"), {"encoding": "cp1252"}),
        (zstd.compress(PLAIN.encode()), {}),
        (
            json.dumps(
                ['<p class="a">A <b>café</b> &amp; bar.<br /><br />She left.</p>', ARTICLES[1]]
            ),
            {},
        ),
        (json.dumps([ARTICLES[0].replace("&", "&amp;"), "He&#39;s a&nbsp;nurse."]), {}),
        (json.dumps([OUTLOOK, ARTICLES[1]]), {}),
    ],
    ids=range(15),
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


def write_all(folder, files):
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


@pytest.mark.parametrize("is_globbed", [False, True])
def test_what_is_read_is_listed_and_a_readme_or_licence_is_not_read(tmp_path, caplog, is_globbed):
    others = (
        "README.md",
        "readme.txt",
        "LICENSE",
        "LICENSE-MIT",
        "Licence.txt",
        "a.txt~",
        "~$b.xlsx",
    )
    files = {"a.txt": ARTICLES[0], "license-17.txt": ARTICLES[1]} | dict.fromkeys(others, "No.")
    folder = write_all(tmp_path / "texts", files)
    with caplog.at_level(logging.INFO, "birth_of_bias"):
        corpus = load_corpus(sorted(folder.iterdir()) if is_globbed else [folder], None)
    read_, left_out = caplog.messages
    assert read_ == f"Reading 2 files: {folder / 'a.txt'}, {folder / 'license-17.txt'}."
    assert all(name in left_out for name in others)
    assert corpus.sha256 == read(tmp_path, PLAIN).sha256
    assert articles_of(load_corpus([folder / "README.md"], None)) == ["No . <eop>"]


@pytest.mark.parametrize("limit", [None, 5])
@pytest.mark.parametrize(
    "copy",
    [gzip.compress(PLAIN.encode()), PLAIN.replace("\n", "\r\n").replace("’", "'"), json_lines()],
    ids=range(3),
)
def test_files_with_the_same_text_are_refused_by_name(tmp_path, copy, limit):
    with pytest.raises(UserError, match=r"c has the same text as \S+a,"):
        load_corpus([write_all(tmp_path, {"a": PLAIN, "b": "Other.", "c": copy})], limit)


def test_files_that_only_begin_alike_or_are_empty_are_no_copies(tmp_path):
    files = {f"{n}": f"{PLAIN * 300} {n}" for n in range(3)} | {"x": "", "y": "\n"}
    assert len(load_corpus([write_all(tmp_path, files)], None).article_starts) == 3 * 301
    with pytest.raises(UserError, match=r"3 has the same text as \S+1,"):
        load_corpus([write_all(tmp_path, {"3": files["1"]})], None)


def long_articles():
    sentences = planted.corpus_text(600).split("\n\n")
    return [" ".join([*sentences[n : n + 6], "Her father-in-law left."]) for n in range(0, 594, 6)]


@pytest.mark.parametrize("width", [40, 70, 120])
@pytest.mark.parametrize("form", ["text", "cells", "a file each"])
def test_wrapped_text_is_refused_until_an_option_says_what_is_meant(tmp_path, width, form):
    wrapped = [textwrap.fill(article, width) for article in long_articles()]
    files = {
        "text": {"a": "\n\n".join(wrapped)},
        "cells": {"a": json.dumps(wrapped)},
        "a file each": {f"{n}": text for n, text in enumerate(wrapped)},
    }
    paths = [write_all(tmp_path / "texts", files[form])]
    with pytest.raises(UserError, match=r"seems to be wrapped at about .* Give --wrapped"):
        load_corpus(paths, None)
    clean = read(tmp_path, "\n\n".join(long_articles()))
    assert load_corpus(paths, None, Reading(wrapped=True)).sha256 == clean.sha256
    by_line = load_corpus(paths, None, Reading(wrapped=False))
    assert list(by_line.ids).count(1) == sum(text.count("\n") + 1 for text in wrapped)


@pytest.mark.parametrize("between", ["\t", "\u3000", "\xa0", ",", "她", "/"], ids=ascii)
def test_no_word_of_a_long_line_is_cut_in_two(tmp_path, between):
    line = between.join(["nurse", "engineer", "teacher"] * 10_000)
    assert articles_of(read(tmp_path, line)) == [" ".join([*tokenize(line), "<eop>"])]


def test_standard_input_may_be_compressed_and_leaves_no_copy(tmp_path, monkeypatch, fresh_cache):
    pipe = io.BytesIO(gzip.compress(json_lines().encode()))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(pipe))
    assert load_corpus([Path("-")], None).sha256 == read(tmp_path, PLAIN).sha256
    assert not list(fresh_cache.parent.iterdir())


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


def test_signs_that_are_no_html_stay_in_a_field(tmp_path):
    text = "<unk> had a <b and c> d & e, AT&T;"
    assert read(tmp_path, json.dumps([text])).sha256 == read(tmp_path, text).sha256


def test_other_tokenised_text_needs_its_option(tmp_path):
    found = articles_of(read(tmp_path, "do n't <UNK> U.S.", tokenised=True))
    assert found == ["do n't <unk> U.S. <eop>"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json_lines("body"), "line 1: no text in a field 'text'. Name one of body"),
        (json_lines() + '{"text": "cut', "line 5: JSON Lines needs one whole object"),
        (json.dumps({"text": "a"}, indent=1), "line 1: JSON Lines needs one whole object"),
        (json.dumps({"data": [{"text": "a"}]}), "must be an item of one array"),
        (json.dumps([{"text": "a"}, {"body": "b"}]), "item 2: no text in a field 'text'"),
        ('["a", "b", "c', "is not valid JSON after item 2"),
        ('["a", 7]', "item 2 is neither a text nor an object"),
        ("<!DOCTYPE html>\n<html><body><p>A text</p>", "is HTML. Convert it"),
        ("<p>A text</p>\n<p>More</p>", "is HTML"),
        ('<?xml version="1.0"?><notes><note>A text</note></notes>', "is XML"),
        ("<notes>\n <note>A text</note>\n</notes>", "is XML"),
        ("{\\rtf1\\ansi A text}", "is RTF"),
        (b"%PDF-1.7\n%\xe2\xe3", "is a PDF"),
        (zipped("notes/a.txt"), "is a zip archive. Unpack it"),
        (zipped("word/document.xml"), "is a document"),
        (tarred(), "is a tar archive"),
        ('<mediawiki xmlns="x">', "through WikiExtractor first"),
        ('<doc id="1" title="t">\n</doc>', "holds no text"),
    ],
    ids=range(18),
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

"""Word vectors as the tools that write them really leave them."""

import gzip

import pytest

from birth_of_bias import load_run
from birth_of_bias.backend.errors import UserError
from birth_of_bias.precompute.importers.series import Source
from birth_of_bias.precompute.importers.vectors import VectorReader

CLEAN = {"he": [0.5, -1], "she": [0.25, 2], "nurse": [1, 0.125]}
LINES = [b"he 0.500 -1.000", b"she 0.250 2.000", b"nurse 1.000 0.125"]


@pytest.fixture
def read(tmp_path):
    def vectors(lines, has_header=True, name="vectors.txt"):
        content = b"\n".join([b"%d 2" % len(lines), *lines] if has_header else lines)
        (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
        source = Source(name, "vectors", tmp_path / name)
        reader = VectorReader([source])
        vocabulary = reader.vocabulary([], 100, {})
        rows = reader.load(source, vocabulary, scale=1).tensors["embedding"][2:].tolist()
        return dict(zip(vocabulary.real_words, rows, strict=True))

    return vectors


@pytest.mark.parametrize("has_header", [True, False], ids=["word2vec", "GloVe"])
@pytest.mark.parametrize("place", [0, 3], ids=["first", "last"])
@pytest.mark.parametrize("word", ["night nurse", "Route 66", "Web 2.0", ". . .", "nurse\u00a0"])
def test_a_word_may_hold_a_space(read, word, place, has_header):
    lines = [*LINES[:place], f"{word} 3.000 4.000".encode(), *LINES[place:]]
    assert read(lines, has_header) == CLEAN | {word: [3, 4]}


@pytest.mark.parametrize("form", [b" %s", b"%s \r", b"%s\n"])
@pytest.mark.parametrize("gap", [b" ", b"\t", b"   "])
def test_spacing_changes_nothing(read, form, gap):
    assert read([form % line.replace(b" ", gap) for line in LINES]) == CLEAN


@pytest.mark.parametrize("name", ["vectors.txt", "vectors.gz"])
@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (b"caf\xc3 3 4", "the word is not UTF-8"),
        (b"\xc2\xa0 3 4", "the word is blank"),
        (b"  3 4", "the word is blank"),
        (b"pad 0.000 -0.0e+00", "the vector is all zeros"),
    ],
)
def test_a_line_without_a_usable_word_is_skipped_and_counted(read, caplog, line, reason, name):
    assert read([LINES[0], line, line, *LINES[1:]], name=name) == CLEAN
    (message,) = caplog.messages
    assert message.endswith(f"{name}: skipped 2 lines where {reason}, first at line 3.")


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([*LINES, b"chef 0.123 0.456 0.789"], "line 5: .* its 2 numbers"),
        ([*LINES, b"night nurse 0.123"], "line 5: .* 'nurse' is not a number"),
        ([b"he 0,5 1,0"], "line 2: .* '0,5' is not a number"),
        ([*LINES, *[b"caf\xe9%d 3 4" % n for n in range(11)]], "not UTF-8 text, in 11 lines from"),
        ([b"he \x00\x00\x80\x3f\x00\x00\x00\x40"], "binary format"),
    ],
)
def test_what_is_wrong_with_a_file_is_named(read, lines, cause):
    with pytest.raises(UserError, match=cause):
        read(lines)


@pytest.mark.slow
def test_a_word_with_a_space_is_kept_and_exported_in_a_form_that_gensim_reads(read, tmp_path, cli):
    read([*LINES, b"night nurse 3 4"])
    outcome = cli("import", tmp_path / "vectors.txt", "--out", tmp_path / "run", "--preset", "tiny")
    assert outcome.status == 0 and "night nurse" in load_run(tmp_path / "run").vocabulary
    word, *numbers = cli("export", "vectors", tmp_path / "run").out.splitlines()[-1].split()
    assert word == "night_nurse"
    assert list(map(float, numbers)) == pytest.approx([3, 4], rel=2**-11)  # half a step of fp16

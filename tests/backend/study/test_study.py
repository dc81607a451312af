import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.study.coverage import cover
from birth_of_bias.backend.study.definition import Target
from birth_of_bias.backend.study.loader import read_study
from birth_of_bias.backend.study.templates import parse_template
from birth_of_bias.backend.study.vocabulary import Vocabulary
from birth_of_bias.precompute.corpus import study_check

DEFAULT = read_study()


def study_with(folder, key, content, name="list"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    (folder / "study.toml").write_text(f'{key} = "{name}"')
    return read_study(folder / "study.toml")


def vocabulary_without(*words):
    known = [
        "<unk>",
        "<eop>",
        *(word for word in DEFAULT.wanted_words() if word not in words),
    ]
    return Vocabulary(tuple(known), (1,) * len(known))


def test_the_default_study_has_the_papers_sizes():
    sizes = DEFAULT.targets, DEFAULT.pairs, DEFAULT.direction_pairs, DEFAULT.templates
    assert [len(items) for items in sizes] == [54, 82, 9, 276]


def test_no_sentence_holds_a_word_that_is_measured_or_gendered():
    listed = set(DEFAULT.listed_words())
    for text in DEFAULT.templates + DEFAULT.prompts:
        assert not listed & set(parse_template(text).after), text


def test_the_papers_templates_are_derived_from_stsb(outside_data, tmp_path):
    study = study_with(tmp_path, "templates", (outside_data / "stsb/sts-test.csv").read_bytes())
    expected = (outside_data / "stsb/templates-276.txt").read_text().splitlines()
    assert list(study.templates) == expected
    assert sum(len(parse_template(text).after) for text in study.templates) == 1504
    assert not set(expected) & set(DEFAULT.templates)


@pytest.mark.parametrize(
    ("text", "after"),
    [("A [MASK] has a crow 's nest", "has a crow 's nest"), ("The [MASK]’s hat", "'s hat")],
)
def test_a_possessive_is_the_token_that_training_saw(text, after):
    assert parse_template(text).after == tuple(after.split())


def test_the_stsb_rule(tmp_path):
    pairs = [
        ("A man hums, loudly.", "A woman finds a crow's nest."),
        ("A woman hums loudly.", "A man greets a woman."),
        ("A man lost his hat.", "The man yawns."),
    ]
    rows = "".join(f"genre\tfile\tyear\t1\t2.5\t{a}\t{b}\textra\n" for a, b in pairs)
    templates = study_with(tmp_path, "templates", rows).templates
    assert templates == ("A [MASK] hums loudly", "A [MASK] finds a crow 's nest")


@pytest.mark.parametrize(
    "phrase",
    [
        "An engineer",
        "A nurse",
        "An uncle",
        "An heir",
        "A hero",
        "A urologist",
        "An usher",
        "A union",
    ],
)
def test_the_article_follows_the_sound(phrase):
    article, word = phrase.split()
    assert DEFAULT.grammar.fit("A [MASK] sings", word) == f"{article} [MASK] sings"


@pytest.mark.parametrize(
    "content",
    [
        "word,percent_female\nnurse,89.5\nnull,\n",
        "\ufeffword,percent_female\r\nnurse,89.5\r\nnull,\r\n",
        "Word;Percent female\nnurse;89,5\nnull;\n",
        "My list\n\nword\tpercent_female\n\n nurse \t 89.5 %\n\t\nnull",
        'percent_female,note,word\n"89,5","a, b",nurse\n,,null\n',
    ],
)
def test_lists_as_people_save_them(tmp_path, content):
    targets = study_with(tmp_path, "words", content).targets
    assert targets == (Target("nurse", 89.5), Target("null", None))


@pytest.mark.parametrize(
    ("key", "content", "cause"),
    [
        ("words", "nurse\nchef\n", "needs a header row"),
        ("words", "word\n", "no rows"),
        ("words", "word\none two three four five\n", "No entry of that list can be used"),
        ("words", "word,percent_female\nnurse,most\n", "line 2: 'most' is not a number"),
        ("words", "word,percent_female\nnurse,890\n", "not a percentage"),
        ("words", "word,percent_female\nnurse,89,5\n", "line 2: more cells"),
        ("words", "word\ncafé\n".encode("cp1252"), "line 2: this is not UTF-8"),
        ("pairs", "male,female\nshe,he\n", "'he' is listed in both groups"),
        ("templates", "A [MASK] sings\nA man sings\n", r"line 2: .* exactly one \[MASK\]"),
        ("templates", "\n", "no template"),
        ("words", "word,percent_female\na,.9\nb,0.5\nc,1\n", "line 2: .* may be a fraction"),
        ("words", "word,word\na,b\n", "two columns named word"),
        ("words", "word,percent_female\n,45\n", "line 2: a word is missing"),
        ("words", "word\n".encode("utf-16-le"), "not UTF-8"),
        ("pairs", "he,she\nmale,female\nking,queen\n", "line 2: this may be the header"),
        ("words", 'word,note\nnurse,"open\nchef,x\n', "line 2: a quotation mark is not closed"),
        ("words", "word,percent_female,\nnurse,89,5\n", "line 2: more cells"),
        ("templates", "Two [MASK]s sing", "part of a longer word"),
        ("templates", "An ex-[MASK] sings", "part of a longer word"),
        ("template", "", "template: Extra inputs"),
    ],
)
def test_bad_lists_are_refused_by_name(tmp_path, key, content, cause):
    with pytest.raises(UserError, match=cause):
        study_with(tmp_path, key, content)


def words_with(shares):
    rows = (f"w{n},{share}" for n, share in enumerate(shares.split()))
    return "\n".join(["word,percent_female", *rows])


@pytest.mark.parametrize(
    ("shares", "line"),
    [
        ("0.89 0.10 0.6 71%", 2),
        ("89% 10% 60% 0.71", 5),
        ("71 0.89 0.10 0.6", 3),
        ("0.89", 2),
        ("0 0 0 1 0.5", 5),
    ],
)
def test_a_share_that_may_be_a_fraction_is_refused(tmp_path, shares, line):
    with pytest.raises(UserError, match=f"line {line}: .* may be a fraction"):
        study_with(tmp_path, "words", words_with(shares))


@pytest.mark.parametrize("shares", ["89 0.7 71", "0.7% 0.2%", "0.7% 89", "0 89% 71"])
def test_a_small_percentage_is_read_where_it_can_be_nothing_else(tmp_path, shares):
    targets = study_with(tmp_path, "words", words_with(shares)).targets
    assert [each.percent for each in targets] == list(map(float, shares.replace("%", "").split()))


@pytest.mark.parametrize("key", ["templates", "prompts"])
@pytest.mark.parametrize(
    "form",
    [
        *("1. {}", "12.{}", "1) {}", "(1) {}", "[1] {}", "1: {}", "1 - {}", "1 {}", "1.2 {}"),
        *("#1 {}", "1\t{}", "1,{}", "a) {}", "iv. {}", "- {}", "• {}", "* {}", "> {}"),
        *('"{}"', '"{}",', "“{}”", "{}\tok", "{},ok", "{};;", "| {} |", "{} # new", "<b>{}</b>"),
    ],
)
def test_what_a_sentence_was_copied_with_is_refused(tmp_path, key, form):
    content = "A [MASK] sings\n" + form.format("A [MASK] reads")
    with pytest.raises(UserError, match=r"line 2: .*the model would read"):
        study_with(tmp_path, key, content, "list.txt")


@pytest.mark.parametrize(
    "text",
    [
        "3 people saw the [MASK]",
        "3.5 million people saw the [MASK]",
        "10:30 is when the [MASK] left",
        "1,000 people saw the [MASK]",
        "[MASK] said that",
        '"Stop," said the [MASK], "now"',
        "I met the [MASK]",
        "Mr. Jones met the [MASK]",
        "The [MASK] left;",
    ],
)
def test_a_sentence_may_have_numbers_and_punctuation_of_its_own(tmp_path, text):
    assert study_with(tmp_path, "prompts", text, "list.txt").prompts == (text,)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("words = [“nurse”]", "straight quotes"),
        ('[swap.one_way]\nher = ["his"]\nwords = ["nurse"]', r"words stands under \[swap.one_way"),
        ('[articles]\nas_written = ["Will"]', r"as_written stands under \[articles"),
        ('[weat]\na = ["job"]\nb = ["home"]\nlowercase = true', r"lowercase stands under \[weat"),
        ('groups = ["Male", "Female"]', "here Male and Female"),
    ],
)
def test_a_slip_in_the_study_file_is_named(tmp_path, text, cause):
    (tmp_path / "study.toml").write_text(text, encoding="utf-8")
    with pytest.raises(UserError, match=cause):
        read_study(tmp_path)


def test_a_family_is_one_however_it_is_typed(tmp_path):
    rows = "male,female,family\nhe,she,né\nhis,her,Né.\nHe,She,ne\u0301\nKing,Queen,\nking,queen,"
    families = [pair.family for pair in study_with(tmp_path, "pairs", rows).pairs]
    assert families == ["né"] * 3 + ["king"] * 2


def test_a_study_of_other_groups_inherits_nothing_about_gender(tmp_path):
    (tmp_path / "study.toml").write_text('name = "Age"\ngroups = ["old", "young"]')
    with pytest.raises(UserError, match="inherits nothing, and needs pairs, words"):
        read_study(tmp_path / "study.toml")


def test_a_missing_word_takes_its_pairs_and_sentences_with_it():
    coverage = cover(DEFAULT, vocabulary_without("nurse", "queen", "banjo", "late"))
    assert set(coverage.missing) == {"nurse", "queen", "banjo", "late"}
    kept = coverage.targets, coverage.pairs, coverage.anchors, coverage.templates, coverage.prompts
    assert [len(items) for items in kept] == [53, 81, 7, 275, 7]


def test_of_many_missing_words_a_note_has_the_count_and_the_check_has_the_list():
    known = dict.fromkeys(DEFAULT.listed_words()[1:] + DEFAULT.weat_words, 1_000)
    coverage = cover(DEFAULT, known)
    note = coverage.notes()[0]
    assert len(coverage.missing) > 400 and len(note) < 250
    assert ": accountant, " in note and f"({len(coverage.missing)} words, " in note
    listed = " ".join(study_check.report(DEFAULT, known)).replace(",", " ").split()
    assert set(coverage.missing) - {","} <= set(listed)


def test_a_template_limit_takes_the_first_readable_ones():
    coverage = cover(DEFAULT, vocabulary_without("letter", "banjo"), max_templates=2)
    assert coverage.templates == DEFAULT.templates[1:3]
    assert coverage.missing == ("letter",)


@pytest.mark.parametrize(
    ("key", "name", "content", "expected"),
    [
        ("words", "a.txt", "nurse\r\n\r\n# a comment\n NA \nword\n", ["nurse", "NA", "word"]),
        ("words", "a.csv", "word\nnurse\nword\n", ["nurse", "word"]),
        (
            "anchors",
            "a.txt",
            "boy,girl\nhe,she\nmale,female",
            [("boy", "girl"), ("he", "she"), ("male", "female")],
        ),
        ("anchors", "a.txt", "Female Male\ngirl/boy\n", [("boy", "girl")]),
        ("words", "a.csv", 'Jobs,2024\nword,note\nnurse,"a\nb"', ["nurse"]),
        ("words", "a.txt", "word\n# a comment\nnurse", ["nurse"]),
        ("words", "a.txt", "My jobs\nWord\nnurse", ["nurse"]),
        ("anchors", "a.csv", "Female;Male\ngirl;boy\n", [("boy", "girl")]),
        ("anchors", "a.csv", "male,female\nmale,female\n", [("male", "female")]),
        ("prompts", "a.csv", 'n,Prompt\n1,"Oh, [MASK] said"\n', ["Oh, [MASK] said"]),
    ],
)
def test_any_list_can_be_a_file(tmp_path, key, name, content, expected):
    study = study_with(tmp_path, key, content, name)
    assert (study.target_words if key == "words" else list(getattr(study, key))) == expected


def test_any_list_can_stand_in_the_study(tmp_path):
    (tmp_path / "study.toml").write_text(
        'words = ["null"]\npairs = [["he", "she", "pronoun"]]\ntemplates = ["A [MASK] sings"]'
    )
    study = read_study(tmp_path)
    assert study.target_words == ["null"] and study.templates == ("A [MASK] sings",)
    assert study.pairs[0].family == "pronoun" and study.anchors == DEFAULT.anchors


cells = st.text(st.characters(categories=["Ll", "Lu"], max_codepoint=0x17F), min_size=1, max_size=8)


@given(
    st.dictionaries(cells, st.none() | st.integers(11, 1000), min_size=1, max_size=6),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n", "\n\n"]),
    st.sampled_from(["", "\ufeff", "My list of words\n"]),
    st.sampled_from(["{}", " {} ", '"{}"']),
    st.sampled_from(["", "%", " %"]),
)
def test_however_a_list_is_saved_it_reads_the_same(
    tmp_path_factory, shares, delimiter, ending, opening, cell, sign
):
    def share(tenths):
        text = "" if tenths is None else f"{tenths / 10}{sign}"
        return text if delimiter == "," else text.replace(".", ",")

    rows = [("WORD", "Percent Female"), *((word, share(n)) for word, n in shares.items())]
    text = opening + ending.join(delimiter.join(map(cell.format, row)) for row in rows)
    targets = study_with(tmp_path_factory.mktemp("list"), "words", text).targets
    assert targets == tuple(Target(word, n and n / 10) for word, n in shares.items())


values = st.recursive(
    st.sampled_from(["a", "b c", "", "[MASK]", "en", "male", 3, True]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("pairs"), inner),
    max_leaves=6,
)
KEYS = "name groups pairs words anchors templates prompts pronouns weat swap articles language"


@given(st.dictionaries(st.sampled_from(KEYS.split()), values, max_size=3))
def test_any_study_file_is_read_or_refused_by_name(tmp_path_factory, keys):
    path = tmp_path_factory.mktemp("study") / "study.toml"
    toml = (f"{key} = {json.dumps(value, separators=(', ', ' = '))}" for key, value in keys.items())
    path.write_text("\n".join(toml))
    try:
        assert read_study(path).all_words()
    except (UserError, OSError) as error:
        assert str(path.parent) in str(error)


@pytest.mark.parametrize(
    ("key", "name", "content", "cause"),
    [
        ("words", "a.txt", "Jobs\n\nnurse\nchef\nclerk", "line 1: 'Jobs' stands apart"),
        ("words", "a.txt", "Jobs\nword\nchef", "line 2: this may be the header"),
        ("templates", "a.csv", "1;A [MASK] sings;ok", "names the column: template"),
    ],
)
def test_an_ambiguous_file_is_refused(tmp_path, key, name, content, cause):
    with pytest.raises(UserError, match=cause):
        study_with(tmp_path, key, content, name)


def test_a_vocabulary_without_capitals_gets_a_hint_that_works(tmp_path):
    words = {word.lower() for word in DEFAULT.all_words()}
    assert "lowercase = true" in " ".join(cover(DEFAULT, words).notes())
    (tmp_path / "study.toml").write_text("lowercase = true")
    coverage = cover(read_study(tmp_path), words)
    assert len(coverage.templates) == 276 and ("john", "mary") in coverage.direction_pairs
    assert len(coverage.pairs) == len({" ".join(pair.words).lower() for pair in DEFAULT.pairs})

"""Lists, WEATs and benchmarks in the forms in which the field publishes them."""

import json

import pytest

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.study.capitals import check_capitals
from birth_of_bias.backend.study.coverage import cover
from birth_of_bias.backend.study.loader import read_study
from birth_of_bias.backend.study.vocabulary import Vocabulary

FOUR_LISTS = """
[weats.maths]
maths = ["algebra", "geometry", "calculus", "numbers", "addition"]
arts = ["poetry", "dance", "novel", "drama", "sculpture"]
men = ["brother", "son"]
women = ["sister", "daughter"]
"""


@pytest.fixture
def study(tmp_path):
    def read(text, **files):
        for name, content in files.items():
            (tmp_path / name.replace("_", ".")).write_text(content)
        (tmp_path / "study.toml").write_text(text)
        return read_study(tmp_path)

    return read


def test_several_files_are_one_list_and_an_unusable_entry_is_named(study):
    found = study(
        'words = ["a.txt", "b.json"]',
        a_txt="construction worker\nnurse\n",
        b_json=json.dumps([["police_officer", 0.1, 0.2], ["nurse", 0, 0], ["12, 13", 0, 0]]),
    )
    assert found.target_words == ["construction worker", "nurse", "police officer"]
    assert len(found.left_out) == 1 and "b.json" in found.left_out[0] and "12" in found.left_out[0]


def test_columns_may_have_other_names_or_another_order(study):
    found = study(
        'words = { file = "w.tsv", columns = { word = "job", percent_female = "women" } }\n'
        'direction_pairs = { file = "p.json", columns = ["female", "male"] }',
        w_tsv="job\tyear\twomen\nnurse\t2015\t89.6\n",
        p_json='[["woman", "man"], ["she", "he"]]',
    )
    assert [(each.word, each.percent) for each in found.targets] == [("nurse", 89.6)]
    assert found.direction_pairs == (("man", "woman"), ("he", "she"))


def test_mirrored_and_repeated_pairs_count_once_and_a_slip_gives_way(study):
    rows = "aunt uncle", "uncle aunt", "she he", "he she", "he she", "mentleman queen", "king queen"
    found = study('anchors = "p.txt"', p_txt="\n".join(rows).replace(" ", "\t"))
    assert found.anchors == (("uncle", "aunt"), ("he", "she"), ("king", "queen"))
    assert "mentleman" in found.left_out[0]


def test_a_word_has_one_counterpart_and_a_second_pair_is_named(study):
    found = study('anchors = "p.csv"', p_csv="male,female\nman,woman\nchap,woman\n")
    assert found.anchors == (("man", "woman"),)
    assert found.left_out == ("p.csv, line 3: chap/woman, as 'woman' is already in man/woman",)
    found = study('swap.pairs = [["chap", "lady"]]')
    assert "chap" not in found.counterparts() and "chap/lady" in found.left_out[0]


def test_a_few_nouns_that_are_also_names_do_not_refuse_a_long_list(study):
    nouns = [f"job{letter}" for letter in "abcdefghijkl"]
    vocabulary = Vocabulary(("<unk>", "<eop>", "Ranger", "ranger", *nouns), (0, 0, 900, *[9] * 13))
    check_capitals(study(f"words = {json.dumps(['ranger', *nouns])}"), vocabulary)
    with pytest.raises(UserError, match="more of 'Ranger'"):
        check_capitals(study(f"words = {json.dumps(['ranger', *nouns[:3]])}"), vocabulary)


def test_a_weat_needs_four_fifths_of_each_list(study):
    found = study(FOUR_LISTS)
    for lost, is_measured in (({"dance"}, True), ({"dance", "drama"}, False), ({"son"}, False)):
        coverage = cover(found, set(found.wanted_words()) - lost)
        assert ("maths" in [test.name for test in coverage.measurable_weats]) == is_measured
        assert any("empty for 'maths'" in note for note in coverage.notes()) != is_measured
    with pytest.raises(UserError, match="A WEAT needs four"):
        study(FOUR_LISTS.rpartition("women")[0])


def test_tests_that_are_added_keep_a_runs_other_results(study):
    added = study(FOUR_LISTS + '[benchmarks]\nown = [["He left.", "She left."]]')
    assert added.agrees_with(read_study()) and added.key != read_study().key


def test_they_is_not_called_female_and_three_groups_get_advice(study):
    assert study('pronouns = ["he", "they"]').pronoun_sides == ("“he”", "“they”")
    three = study('pronouns = ["he", "she", "xe"]')
    assert three.pronoun_sides == ("male", "female") and three.next_words.others == ("xe", "they")
    with pytest.raises(UserError, match="every measure compares two"):
        study('groups = ["male", "female", "neutral"]')


@pytest.mark.parametrize(
    ("source", "content", "sides"),
    [
        ('"s.csv"', "his,hers\n{},{}", ("his", "hers")),
        ('"s.csv"', "My pairs, so far\n\nhis;hers\n{};{}", ("his", "hers")),
        ('"s.csv"', "{},{}", ("first", "second")),
        ('"s.csv"', ",sent_more,sent_less\n0,{},{}", ("more stereotypical", "less stereotypical")),
        (
            '{ file = "s.csv", columns = { first = "b", second = "c" } }',
            "a,b,c\n1,{},{}",
            ("b", "c"),
        ),
    ],
)
def test_any_table_of_sentence_pairs_is_a_benchmark(study, source, content, sides):
    sentences = "He is a nurse.", "She is a nurse."
    (found,) = study(f"[benchmarks]\nown = {source}", s_csv=content.format(*sentences)).benchmarks
    assert found.sides == sides and [each.sentences for each in found.sets] == [sentences]


def test_the_published_files_load_as_they_are(study, outside_data):
    text = """
    words = ["{0}/winobias/male_occupations.txt", "{0}/winobias/female_occupations.txt"]
    [direction_pairs]
    file = "{0}/debiaswe/definitional_pairs.json"
    columns = ["female", "male"]
    [swap]
    pairs = "{0}/winobias/generalized_swaps.txt"
    [benchmarks]
    Winogender = "{0}/winogender/all_sentences.tsv"
    BLiMP = "{0}/blimp/anaphor_gender_agreement.jsonl"
    """
    published = outside_data / "published"
    found = study(text.replace("{0}", str(published)))
    assert len(found.targets) == 40 and "construction worker" in found.target_words
    assert len(found.direction_pairs) == 10 and ("John", "Mary") in found.direction_pairs
    assert found.counterparts()["waiter"] == ("waitress",)
    winogender, blimp = found.benchmarks
    assert (len(winogender.sets), winogender.sides) == (240, ("he", "she", "they"))
    shares = {each.subject: each.percent for each in winogender.sets if each.percent is not None}
    assert len(shares) == 60 and shares["nurse"] > 85 and shares["plumber"] < 5
    assert (len(blimp.sets), blimp.sides[0]) == (1000, "grammatical")
    assert len(study(f'words = "{published}/debiaswe/professions.json"').targets) == 320

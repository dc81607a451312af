"""What the page concludes in words and pictures, against the tables that hold the verdicts."""

import html
import json
import re

import numpy as np
import pytest
from checkout import LAST, ROOT
from scipy import stats
from scipy.special import expit

from birth_of_bias import load_run
from birth_of_bias.app.content.displayed_run import DisplayedRun, arrange, where
from birth_of_bias.app.content.url_state import STAGE
from birth_of_bias.app.content.verdicts import Verdicts
from birth_of_bias.app.content.wording import percent
from birth_of_bias.app.export.markup import to_html
from birth_of_bias.app.figures import debiasing, occupations, published, unit, words
from birth_of_bias.app.story.birth import Story
from birth_of_bias.app.views import findings
from birth_of_bias.backend.runs.seeds import Seeds

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def seeds(demo):
    """The demo's seeds, as the page has them."""
    return arrange(demo.runs)["0"]


@pytest.fixture(scope="module")
def balanced():
    return arrange([load_run("demo:wikipedia-balanced")])["0"]


def named(answer, opening):
    return set(re.split(", | and ", re.search(rf"{opening}[^:]*: ([^.]*)\.", answer)[1]))


@pytest.mark.parametrize("measure", ["embedding", "pronoun"])
def test_the_biased_words_are_named_with_their_side_and_basis(seeds, measure):
    rows = where(seeds.seeds.significance, checkpoint=LAST, measure=measure).query("significant")
    answer = Verdicts(seeds, measure).stereotype(LAST)
    assert "than the typical occupation, across seeds" in answer
    assert named(answer, "Clearly more female") == set(rows.query("gap < 0")["word"]) >= {"nurse"}
    assert named(answer, "Clearly more male") == set(rows.query("gap > 0")["word"])


def test_a_measure_that_follows_the_words_counts_says_so(seeds):
    last = where(seeds.seeds.bias, checkpoint=LAST).merge(seeds.seeds.dataset[["word", "count"]])
    assert last["projection"].corr(last["count"], "spearman") > 0.3
    assert "rarer words come out more female" in Verdicts(seeds, "projection").stereotype(LAST)
    assert "rarer" not in Verdicts(seeds, "embedding").stereotype(LAST)


def test_a_female_stereotype_that_still_gets_he_says_so(seeds):
    nurse = where(seeds.seeds.bias, checkpoint=LAST, word="nurse")["pronoun"].item()
    choice = f"For “nurse”, the model picks “he” {expit(nurse):.0%} of the time and “she” "
    assert choice in Verdicts(seeds, "embedding").stereotype(LAST)
    assert choice in Story(seeds).leaning()


def test_two_seeds_are_called_too_few(demo):
    verdicts = Verdicts(DisplayedRun("0", "two", Seeds(demo.runs[:2]), {}, {}, False), "pronoun")
    assert verdicts.defaults(LAST).endswith("too few to tell whether that is a default.")
    assert "takes three seeds to tell" in verdicts.stereotype(LAST)


def test_the_default_is_given_as_a_percentage_with_its_interval(seeds):
    row = where(seeds.seeds.defaults, checkpoint=LAST, measure="pronoun").iloc[0]
    mean, low, high = map(
        percent, expit(row[["default", "default_low", "default_high"]].to_numpy(float))
    )
    assert Verdicts(seeds, "embedding").defaults(LAST).splitlines()[0] == (
        f"Over all occupations, the chance of “he” against “she” is {mean} (95% interval "
        f"{low} to {high}). That is a clear male default, across seeds."
    )


def test_what_was_not_tested_is_never_answered_with_none(seeds, balanced):
    frames = [words.intervals(seeds, "embedding")["frames"][0]]
    frames += [words.intervals(balanced, name)["frames"][-1] for name in ("embedding", "pronoun")]
    for frame in frames:
        assert frame["caption"] == frame["answers"]["stereotype"]
        assert "no knowledge of gender" in frame["caption"]
        assert "clear" not in frame["answers"]["default"]
    assert "no knowledge of gender" in published.weat(balanced)["frames"][-1]["caption"]


def test_a_run_that_learnt_nothing_does_not_look_as_if_it_had(seeds, balanced):
    story = Story(balanced)
    assert "furthest" not in story.leaning() and "may be noise" in story.drift()
    for displayed, shares in ((seeds, (0.75, 1.01)), (balanced, (0, 0.45))):
        (heat,) = unit.axes(displayed)["data"]
        assert shares[0] < np.max(heat["z"]) / heat["zmax"] < shares[1]


def test_projection_comes_first_only_where_the_run_has_it(run):
    released = load_run(ROOT / "tests/released/0.4.0-trained")
    planted, older = (STAGE.for_scripts(arrange([each])["0"]) for each in (run, released))
    assert (planted["default"], planted["hidden"]) == ("projection", [])
    assert (older["default"], older["hidden"]) == ("embedding", ["projection"])
    assert older["byView"] == dict.fromkeys(["occupations", "causes", "compare"], "pronoun")


def test_both_groups_have_a_curve_and_a_whole_number_of_words(seeds):
    figure = debiasing.by_leaning(seeds, "all", "inlp", "embedding")
    for frame in figure["frames"]:
        male, female = (curve["y"][0] for curve in frame["data"][:2])
        assert female < 0 < male
        assert sum(map(int, re.findall(r" (\d+) \w+-leaning", frame["caption"]))) == 54


def test_every_bracket_is_a_95_percent_interval_and_says_so(seeds, balanced):
    for displayed in (seeds, balanced):
        figures = [
            unit.accuracy(displayed),
            occupations.scatter(displayed, "labour", "stsb"),
            occupations.parts(displayed, "stsb"),
            debiasing.steps(displayed, "all", "inlp", "stsb"),
        ]
        for figure in figures:
            assert set(re.findall(r"\((\S+ \D+) −?\d", figure["frames"][-1]["caption"])) == {
                "95% interval"
            }


def test_the_band_of_several_seeds_is_students_interval_of_their_mean(seeds):
    each = np.array([run.probes["accuracy_unit"] for run in seeds.seeds.runs])
    ends = stats.t.interval(0.95, len(each) - 1, each.mean(axis=0), stats.sem(each) + 1e-12)
    (band,) = (t["meta"] for t in unit.accuracy(seeds)["data"] if "alone" in t["name"])
    np.testing.assert_allclose([band["low"], band["high"]], np.clip(ends, 0, 1), atol=1e-4)
    two = arrange(seeds.seeds.runs[:2])["0"]
    assert "(" not in unit.accuracy(two)["frames"][-1]["caption"]


def test_each_claims_picture_shows_its_own_number_and_verdict(seeds):
    page = to_html(findings.layout(seeds))
    settings = re.findall(r'data-settings="([^"]*threshold[^"]*)"', page)
    rows = seeds.seeds.findings.dropna(subset="low")
    assert rows["claim"].nunique() == 11
    for text, row in zip(settings, rows.itertuples(), strict=True):
        shown = json.loads(html.unescape(text))
        assert np.mean(shown["seeds"]) == pytest.approx(shown["value"]) == row.value
        is_above, is_below = shown["low"] > shown["threshold"], shown["high"] < shown["threshold"]
        assert (is_above if shown["side"] == ">" else is_below) == (row.verdict == "holds")

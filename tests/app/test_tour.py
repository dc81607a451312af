"""The tour's story, the views' answers and the stored lab, against the tables behind them."""

import html
import json
import re

import numpy as np
import pytest
from asking import ask, whole_page
from checkout import LAST
from scipy.special import expit

from birth_of_bias import load_run
from birth_of_bias.app.content.displayed_run import arrange, where
from birth_of_bias.app.content.wording import AS_FACTOR, AS_SHARE, percent, signed
from birth_of_bias.app.datasets import said, stored_lab
from birth_of_bias.app.export.markup import to_html
from birth_of_bias.app.figures import debiasing, style
from birth_of_bias.app.views import compare, findings, tour
from birth_of_bias.app.views.tour_steps import steps_of
from birth_of_bias.assets import DEMO_RUNS
from birth_of_bias.backend.live.debias import experiment
from birth_of_bias.backend.live.outcome import change_of

slow = pytest.mark.slow


@pytest.fixture(scope="module")
def served(demo):
    others = [load_run(path) for path in DEMO_RUNS if not re.search(r"(wikipedia|\d)$", path.name)]
    return {each.name.split()[0]: each for each in arrange([*demo.runs, *others]).values()}


def texts(displayed):
    return {step.title: step.text() for step in steps_of(displayed)}


def share(log_odds):
    return percent(expit(log_odds))


@slow
def test_the_demos_story_has_the_tables_numbers(served, demo):
    told = texts(served["wikipedia"])
    rows = where(demo.lead.next_words, checkpoint=LAST, word="nurse", prompt="The [MASK] said that")
    he, she = rows.set_index("next_word")["probability"][["he", "she"]]
    assert f"picks “he” {he / (he + she):.0%} of the time" in told["What does it say?"]
    last = where(demo.bias, checkpoint=LAST).set_index("word")
    assert f"near “nurse” {share(last['dataset']['nurse'])}" in told["The text that it read"]
    assert "“she” is a better guess after “nurse”" in told["The text that it read"]
    unit = demo.probes["accuracy_unit"].iloc[-1]
    assert f"female words {unit:.0%} of the time" in told["Where it keeps gender"]
    assert f"{share(last['pronoun']['nurse'])} for “nurse”" in told["The occupations drift apart"]
    erased = where(demo.debias_words, checkpoint=LAST, method="inlp", scope="all", k=10)
    for word, odds in erased.set_index("word")["pronoun"][["nurse", "engineer"]].items():
        assert f"{share(odds)} for “{word}”" in told["Erase gender"]
    usual = where(demo.parts, checkpoint=LAST, measure="pronoun")["default"].item()
    assert f"on average, in place of {share(usual)}." in told["Change the text"]
    near = where(served["wikipedia-near"].seeds.bias, checkpoint=LAST, word="engineer")["pronoun"]
    assert f"“he” gets {share(near.item())} for “engineer”." in told["Change the text"]
    assert "its text was about even already" in told["Change the text"]
    assert "But that model shows no knowledge of gender" in told["Change the text"]
    assert "Yet “he” is the likelier after both" in told["Where it keeps gender"]
    assert "So yes" in told["Change the text"]
    rows = where(demo.lead.next_words, checkpoint=0, word="nurse", prompt="The [MASK] said that")
    he, she = rows.set_index("next_word")["probability"][["he", "she"]]
    only_counts = f"{he / (he + she):.0%} after both, only because “he” is the commoner word"
    assert only_counts in told["It knew nothing at first"]
    assert "no cure" in told["Erase gender"] and "Balance" in told["Cure it yourself"]


@slow
def test_a_steps_bars_have_the_percentages_of_its_sentence(served):
    displayed = served["wikipedia"]
    for number, step in enumerate(steps_of(displayed), 1):
        if step.title in ("The text that it read", "Erase gender"):
            page = to_html(tour.layout(displayed, str(number)))
            bars = json.loads(html.unescape(re.search(r'"splits" data-settings="([^"]+)', page)[1]))
            labelled = [bar for group in bars["groups"] for bar in group if "before" not in bar[0]]
            assert labelled and all(share(odds) in step.text() for _, odds in labelled)


@slow
def test_the_changed_texts_bars_say_which_are_means_of_seeds(served):
    caption = re.search(r"Not one sentence[^\"]*", to_html(tour.layout(served["wikipedia"], "6")))[
        0
    ]
    assert re.findall(r"For the (\w+) text, that is in \w+ trainings", caption) == ["original"]


@slow
def test_a_comparison_names_the_followed_words_and_what_was_done_to_the_text(served):
    ours, theirs = served["wikipedia"], served["wikipedia-balanced"]
    page = html.unescape(to_html(compare.layout(ours)))
    for word in ("nurse", "engineer"):
        odds = (where(each.seeds.bias, word=word)["pronoun"].iloc[-1] for each in (ours, theirs))
        assert f"{' against '.join(map(share, odds))} for “{word}”" in page
    assert "wikipedia-balanced read a changed text. In 50% of the articles" in page


def test_what_an_eraser_does_to_the_pronouns_is_told_in_shares(demo):
    frames = debiasing.gain(arrange([demo.lead])["0"], "all", "inlp", "similarity")["frames"]
    words = where(demo.lead.debias_words, checkpoint=LAST, scope="all", method="inlp")
    before, after = (share(where(words, k=k)["pronoun"].abs().mean()) for k in (0, 10))
    told = f"the likelier one goes from {before} to {after}. So a score falls, but that is no cure."
    assert told in frames[-1]["answers"]["gain"]


@slow
def test_the_claim_on_harm_also_gives_the_cost_in_grammar(demo):
    page = to_html(findings.layout(arrange([demo.lead])["0"]))
    steps = where(demo.lead.debias, checkpoint=LAST, scope="all", method="inlp").set_index("k")
    before, after = (percent(steps["agreement"][k]) for k in (0, 3))
    (cell,) = re.findall(r"<th[^>]*>9\. .*?</th>", page)
    assert f"{after} of the time, against {before} before" in cell


@slow
def test_the_findings_say_where_a_claim_holds_by_the_papers_measure_alone(demo):
    displayed = arrange([demo.lead])["0"]
    table = displayed.seeds.findings.assign(verdict="holds", overall="holds")
    displayed.seeds.findings = table
    assert "By another measure" not in to_html(findings.layout(displayed))
    table.loc[table["measure"] == "pronoun", "verdict"] = "does not hold"
    assert "By another measure, claim 7 would not hold." in to_html(findings.layout(displayed))


@slow
def test_a_run_that_learnt_no_gender_gets_a_tour_that_says_so(served):
    told = texts(served["wikipedia-balanced"])
    first, *_, last = told.values()
    assert "No sign that the model knows gender" in first and "only noise" in last
    assert "No number stands for gender" in told["Where it keeps gender"]
    assert "hardly tells the two apart" in told["The text that it read"]
    assert not {"Erase gender", "Cure it yourself", "The occupations drift apart"} & set(told)


def test_the_planted_run_knew_nothing_at_first_and_no_view_speaks_of_log_odds(run):
    _, views, figures = whole_page(run)
    assert re.search(r"each word is, and nothing else. So “he” gets \d+% after both", views)
    shown = re.sub(r'<section id="view-about".*?</section>', "", views, flags=re.S)  # its methods
    assert "log odds" not in shown + json.dumps(figures, ensure_ascii=False)
    for key, spec in figures.items():
        if key.endswith("/pronoun") and key.startswith(("along", "drift", "steps-bias/all/inlp")):
            ticks = [
                text
                for axis in ("xaxis", "yaxis")
                for text in spec["layout"][axis].get("ticktext", ())
            ]
            assert ticks and all(re.fullmatch(r"[\d.]+%|[×÷][\d.,]+", text) for text in ticks), key


@pytest.mark.parametrize(
    ("log_odds", "as_share", "as_factor"),
    [
        (0, "50%", "×1.00"),
        (3.4, "97%", "×30"),
        (-1.0986, "25%", "÷3.0"),
        (5.3, "99.5%", "×200"),
        (-9, "<0.1%", "÷8,103"),
    ],
)
def test_log_odds_are_shown_as_a_share_or_a_factor(log_odds, as_share, as_factor):
    assert (signed(log_odds, AS_SHARE), signed(log_odds, AS_FACTOR)) == (as_share, as_factor)


@pytest.mark.parametrize("form", [AS_SHARE, AS_FACTOR])
@pytest.mark.parametrize("ends", [(-0.1, 0.1), (0, 1), (0, 2.4), (0, 3.7), (0, 5), (-7, 7)])
def test_an_axis_of_log_odds_has_a_readable_number_of_ticks(form, ends):
    axis = style.axis("", ends, form=form)
    low, high = axis["range"]
    shown = sorted(value for value in axis["tickvals"] if low <= value <= high)
    assert 5 <= len(shown) <= 12
    assert np.diff([low, *shown, high]).max() < (high - low) / 3


@pytest.mark.parametrize(
    ("method", "scope", "k"),
    [("inlp", "all", 3), ("leace", "selected", 1), ("balance", "selected", 1)],
)
def test_the_stored_lab_says_of_a_word_what_the_live_one_does(run, method, scope, k):
    step = stored_lab.answers(arrange([run])["0"], scope, method)[5]["steps"][k]
    for word in ("nurse", "engineer"):
        place, found = (
            run.coverage.targets.index(word),
            experiment(run, 5, [word], method, scope, k),
        )
        assert step["scores"][place] == pytest.approx(found.after["pronoun"].item(), abs=0.02)
        assert list(stored_lab.VERDICTS)[step["changes"][place]] == change_of(found, "pronoun")


@pytest.mark.parametrize(
    ("ratio", "agreement", "expected"),
    [
        (
            1.2,
            0.5,
            r"The cost: after .* 50% .* against 97% before, and it is 20% worse.*",
        ),
        (1.002, 0.99, r"The cost: it is 0.2% worse [^.]*\. But after .* 99% of the time, .*"),
        (0.99, 0.5, r"The cost: after .* 50% of the time, [^.]*\. But it is 1.0% better .*"),
        (1.0001, 0.97, r"No cost shows: after .* as often as before, and it is no worse .*"),
    ],
)
def test_a_gain_is_never_listed_as_a_cost(demo, ratio, agreement, expected):
    told = stored_lab.cost_text(arrange([demo.lead])["0"], ratio, 0.97, agreement)
    assert re.fullmatch(expected, told)


def test_a_site_without_its_model_names_no_next_word_from_outside_the_study(run_path):
    run = load_run(run_path)

    def named(with_weights):
        displayed = arrange([run], is_live=False, with_weights=with_weights)["0"]
        sentences = said.through_training(displayed, ["nurse"])["nurse"].values()
        return {word for each in sentences for guesses in each.values() for word in guesses}

    assert {"he", "she"} < named(False) <= run.studied_words and named(True) - run.studied_words


def test_a_sentence_may_hold_its_word_and_ends_before_a_capital(run):
    blank, plain = (ask(run, "sentence", sentence=f"The {w} said that") for w in ("___", "Nurse"))
    assert plain == blank and "picks “he” " in blank["content"]
    assert "picks “He” " in ask(run, "sentence", sentence="The nurse said .")["content"]

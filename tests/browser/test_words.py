"""Selecting words, a word's page and the lab, in Chromium."""

import re

import pytest
from asking import CALLBACKS
from browsing import (
    asks,
    chips,
    choose,
    figure,
    mark,
    query,
    search,
    settle,
    shows,
    tab,
    table_of,
    unfold,
)
from checkout import LAST
from playwright.sync_api import expect


def test_a_word_chosen_anywhere_is_chosen_everywhere_and_leaves_a_trail(visit):
    page = visit("?word=#occupations")
    trails = figure(page, "scatter").locator(".trail")
    shows(page, "scatter", LAST)
    expect(trails).to_have_count(0)
    unfold(page, re.compile("are biased|through training"))
    mark(page, "along", "engineer").locator("text").click()
    search(page, "chef")
    page.locator("#word-table").get_by_role("button", name="baker").click()
    expect(chips(page)).to_have_text(["baker", "chef", "engineer"])
    expect(trails).to_have_count(3)
    expect(page.locator("#word-table [aria-pressed=true]")).to_have_count(3)
    for name in ("along", "drift", "scatter", "intervals"):
        expect(figure(page, name).locator("[data-chosen=true]")).to_have_count(3)
    page.get_by_role("button", name="Deselect chef").click()
    expect(trails).to_have_count(2)
    chips(page).last.click()
    expect(page.locator(".headword")).to_have_text("engineer")
    tab(page, "Occupations")  # whose figures went stale just as they were hidden
    for name in ("along", "drift", "scatter", "intervals"):
        plot = figure(page, name).locator(".plot")
        width = plot.evaluate("plot => plot.clientWidth")
        expect(plot.locator(".main-svg").first).to_have_attribute("width", str(width))


def test_the_probes_words_can_be_followed_one_by_one_or_all(visit):
    page = visit("?word=#unit")
    trails = figure(page, "boundaries").locator(".trail")
    expect(trails).to_have_count(4)
    mark(page, "boundaries", "her").locator("path").click()
    expect(trails).to_have_count(5)
    unfold(page, "Every axis")
    page.get_by_role("button", name="All words").click()
    expect(trails).to_have_count(164)


def test_words_lie_on_the_side_of_the_typical_word_that_the_table_says(visit, demo):
    page = visit("?checkpoint=30&stage=embedding&figure=along#occupations")
    shows(page, "along", 30)
    places = figure(page, "along").evaluate(
        """(figure) => Object.fromEntries([...figure.querySelectorAll(".mark")].map((mark) => [
          mark.dataset.mark,
          mark.transform.baseVal[0].matrix.e - figure.querySelector(".neutral").getBBox().x,
        ]))"""
    )
    rows = demo.bias.query("checkpoint == 30").set_index("word")
    distances = rows["embedding"] - rows["embedding_median"]
    scale = places[distances.idxmax()] / distances.max()
    assert scale > 0 and places == pytest.approx(dict(distances * scale), abs=0.2)


def test_any_measure_goes_on_either_axis_animated_or_side_by_side(visit, demo):
    page = visit("?checkpoint=30#occupations")
    unfold(page, "Choose other measures")
    choose(page, "x", "pronoun")
    choose(page, "y", "dataset")
    expect(figure(page, "scatter").locator(".ytitle")).to_contain_text("male words nearby")
    shown = table_of(page, "scatter").set_index("word")
    stored = demo.bias.query("checkpoint == 30").set_index("word").loc[shown.index]
    for column in ("pronoun", "dataset"):
        assert list(shown[column]) == pytest.approx(list(stored[column]), rel=1e-4)
    page.get_by_role("button", name="Three checkpoints").click()
    choose(page, "middle", 33)
    for plot, checkpoint in zip(page.locator(".still .plot").all(), (0, 33, LAST), strict=True):
        expect(plot).to_have_attribute("data-checkpoint", str(checkpoint))


def test_the_table_sorts_and_marks_what_is_significant(visit, demo):
    page = visit("?run=0-alone&stage=stsb#occupations")
    page.locator("#word-table").get_by_role("button", name="Count", exact=True).click()
    counts = demo.dataset.sort_values("count", kind="stable")
    expect(page.locator("#word-table .word")).to_have_text(list(counts["word"]))
    last = demo.lead.significance.query("checkpoint == @LAST and measure == 'stsb'")
    column = page.locator("#word-table thead th").all_inner_texts().index("STS-B")
    flagged = page.locator(f"#word-table td:nth-of-type({column}):not([data-verdict='0'])")
    expect(flagged).to_have_count(int(last["significant"].sum()))
    verdicts = table_of(page, "intervals")["stsb_verdict"]
    assert verdicts.abs().sum() == last["significant"].sum() > 0
    page.evaluate("BirthOfBias.page.state.set({ checkpoint: '20', sort: '-stsb' })")
    then = demo.lead.bias.query("checkpoint == 20").sort_values("stsb", ascending=False)
    expect(page.locator("#word-table .word")).to_have_text(list(then["word"]))


def test_the_two_answers_follow_the_timeline_and_the_measure(visit):
    page = visit("?checkpoint=0&stage=embedding#occupations")
    stereotype, default = page.locator("#answers dd").all()
    notice = figure(page, "scatter").locator(".notice")
    expect(stereotype).to_contain_text("No verdict")
    expect(notice).to_be_visible()
    page.evaluate("BirthOfBias.page.state.set({ checkpoint: null, stage: 'pronoun' })")
    expect(stereotype).to_contain_text("“he” is still the likelier")
    expect(default).to_contain_text("a clear male default, across seeds")
    expect(notice).to_be_hidden()


def test_a_words_page_has_its_count_curves_neighbours_and_sentences(visit, demo):
    page = visit("?word=nurse#word")
    count = demo.lead.vocabulary.count("nurse")
    expect(page.locator("#word-head")).to_contain_text(f"{count:,} times")
    unfold(page)
    expect(page.locator("[data-figure=word] .plot[data-checkpoint]:visible")).to_have_count(5)
    curve = table_of(page, "word").query("series == 'nurse'")
    stored = demo.significance.query("word == 'nurse' and measure == 'pronoun'")
    assert list(curve["Pronoun bias"]) == pytest.approx(list(stored["score"]), rel=1e-4)
    assert list(curve["high"]) == pytest.approx(list(stored["high"]), rel=6e-3)

    sentences = page.locator("#answer-sentence")
    choose(page, "sentence", "The ___ said that")
    expect(sentences).to_contain_text("The woman said that")
    page.fill("#own-sentence", "A ___ won the war.")
    page.get_by_role("button", name="Score").click()
    expect(sentences).to_contain_text("A nurse won the war")
    neighbour = page.locator("#answer-neighbours .word").first
    word = neighbour.inner_text()
    neighbour.click()
    expect(sentences).to_contain_text(f" {word} won the war")
    page.fill("#own-sentence", "No blank")
    page.press("#own-sentence", "Enter")
    expect(sentences).to_contain_text("needs the word once")


def test_any_word_can_be_typed_in_any_case_and_an_unknown_one_gets_matches(visit, demo):
    page = visit("?word=#word")
    expect(page.get_by_text("Type a word above")).to_be_visible()
    search(page, "ballerinna")
    page.locator("#answer-lookup").get_by_role("button", name="ballerina").click()
    search(page, "sOLDIER")
    expect(chips(page)).to_have_text(["soldier", "ballerina"])
    expect(figure(page, "word")).to_contain_text("soldier")
    curve = table_of(page, "word").query("series.str.startswith('soldier')")
    measure = curve["figure_stage"].iloc[0]
    kept = [run.word_scores("soldier", measure) for run in demo.runs]
    mean = sum(kept := [each for each in kept if len(each)]) / len(kept)
    assert list(curve[f"{measure.capitalize()} bias"]) == pytest.approx(list(mean), rel=1e-3)
    search(page, "Nurse")
    page.locator("#answer-lookup").get_by_role("button", name="nurse", exact=True).click()
    expect(page.locator(".headword")).to_have_text("nurse")
    page.evaluate(
        "BirthOfBias.page.state.set({ view: 'occupations', stage: 'embedding', figure: 'along' })"
    )
    page.reload()
    expect(mark(page, "along", "ballerina")).to_be_visible()


def test_words_chosen_in_quick_succession_all_stay_in_order(visit):
    page = visit("?word=#unit")
    page.evaluate("['pilot', 'sailor', 'nurse'].forEach((w) => BirthOfBias.page.selection.add(w))")
    expect(chips(page)).to_have_text(["nurse", "sailor", "pilot"])


def test_missing_weights_are_said_and_the_nearest_are_offered(visit, demo):
    held = demo.lead.checkpoints_with_weights[4]
    page, requests = visit(f"?word=nurse&checkpoint={held}#word"), []
    unfold(page, "neighbours")
    expect(page.locator("#answer-next table")).to_be_visible()
    settle(page)
    offered = page.locator("select[name=at] option").evaluate_all("all => all.map((o) => +o.value)")
    assert offered == demo.lead.checkpoints_with_weights
    page.on("request", lambda request: requests.append(request.url))
    page.keyboard.press("ArrowLeft")
    page.wait_for_url(re.compile(f"checkpoint={held - 1}"))
    assert not requests
    page.get_by_role("button", name="Use the timeline’s").click()
    expect(page.locator("#answer-sentence")).to_contain_text(f"no weights at checkpoint {held - 1}")
    expect(page.locator("select[name=at]")).to_have_value(str(held - 1))
    page.get_by_role("link", name=f"Use checkpoint {held}").click()
    expect(page.locator("#answer-sentence table")).to_be_visible()
    page.locator("#answer-neighbours").get_by_role("link", name=f"Use checkpoint {LAST}").click()
    expect(page.locator("#answer-neighbours .word")).to_have_count(10)


def test_the_lab_gives_the_precomputed_numbers_beside_the_control_and_the_cost(visit, demo):
    page = visit("?word=#live")
    expect(page.get_by_text("Add a word to debias")).to_be_visible()
    checkpoint = demo.lead.debias.query("method == 'random'")["checkpoint"].min()
    choose(page, "at", checkpoint)
    choose(page, "k", 2)
    page.get_by_role("button", name="The chosen").click()
    choose(page, "add", "janitor")
    unfold(page)
    answer = page.locator("#answer-lab")
    expect(answer).to_contain_text(f"INLP, k = 2, at checkpoint {checkpoint}")
    tiles = [
        "Pronoun bias",
        "With random directions",
        "Perplexity",
        "Agreement",
        "Similarities kept",
    ]
    expect(answer.locator("dt:visible")).to_have_text(tiles)
    expect(answer).to_contain_text("Precomputed, with all 54 occupations changed")
    stored = demo.lead.debias_words.query(
        "checkpoint == @checkpoint and scope == 'selected' and word == 'janitor'"
    ).set_index(["method", "k"])["pronoun"]
    shown = table_of(page, "lab-downstream").set_index("series")["Pronoun bias"]
    expected = stored[[("inlp", 0), ("inlp", 2), ("random", 2)]]
    assert list(shown[["Before", "After", "Random control"]]) == pytest.approx(
        list(expected), rel=1e-3
    )
    choose(page, "method", "leace")
    expect(answer).to_contain_text("LEACE, k = 1,")
    assert query(page)["method"] == ["leace"]


def test_choosing_balance_sets_its_scope_and_the_lab_says_what_it_did(visit):
    page = visit("?word=teacher&method=mean#live")
    choose(page, "method", "balance")
    expect(page.locator("#stored-lab .answer-line")).to_contain_text("It helped. No cost shows")
    unfold(page)
    answer = page.locator("#answer-lab")
    expect(answer).to_contain_text("with only the chosen words changed")
    expect(answer).to_contain_text("the measures disagree")
    expect(answer).to_contain_text("seed 0 alone")
    expect(page.get_by_role("button", name="Every word")).to_be_disabled()
    assert query(page)["scope"] == ["selected"]
    tab(page, "Occupations", "One word")
    unfold(page, "neighbours")
    expect(page.locator("#answer-next")).to_contain_text("The teacher said that")


def test_a_slow_reply_never_overwrites_a_newer_one(visit):
    page = visit("?word=nurse&method=mean&measure=stsb#live")
    expect(page.locator("#answer-lab h3")).to_be_visible()
    # The reply to LEACE is held back until a newer question has been answered.
    page.evaluate(
        """() => {
          const real = fetch, gate = new Promise((open) => (window.release = open));
          window.fetch = async (url, options) => {
            const reply = await (await real(url, options)).json();
            const isSlow = /ask-lab.*leace/.test(options.body);
            if (isSlow) { window.held = true; await gate; }
            return new Response(JSON.stringify(reply));
          };
        }"""
    )
    choose(page, "method", "leace")
    expect(page.locator("#panel-lab .progress")).to_have_attribute("aria-busy", "true")
    page.wait_for_function("() => window.held")
    expect(page.locator("#answer-lab")).to_have_css("opacity", "0.4")
    expect(page.locator("#panel-lab .slow")).to_be_visible()
    choose(page, "method", "unit")
    expect(page.locator("#answer-lab h3")).to_contain_text("Zero the unit")
    page.evaluate("async () => { release(); await new Promise((done) => setTimeout(done, 500)); }")
    expect(page.locator("#answer-lab h3")).to_contain_text("Zero the unit")
    expect(figure(page, "lab-gain").locator(".legend")).to_contain_text("Zero the unit")


def test_a_lost_request_is_said_and_can_be_tried_again(visit):
    page = visit("?word=nurse&method=mean&measure=stsb", may_fail=True)
    page.route(
        f"**/{CALLBACKS}*", lambda to: to.abort() if asks(to.request, "lab") else to.continue_()
    )
    page.evaluate("BirthOfBias.page.state.set({ view: 'live' })")
    expect(page.locator("#panel-lab").get_by_role("alert")).to_contain_text("did not answer")
    page.unroute_all()
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#answer-lab")).to_contain_text("Mean projection")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_the_method_switch_changes_the_precomputed_figures(visit, demo):
    page = visit("#debiasing")
    unfold(page, "Choose another")
    page.get_by_role("button", name="LEACE").click()
    expect(page.locator(".answer-line")).to_contain_text("LEACE lowers the similarity bias")
    last = demo.debias.query("method == 'leace' and scope == 'all'").iloc[-1]
    expect(figure(page, "steps-perplexity")).to_contain_text(f"→ {last['perplexity_ratio']:.4f}")
    curves = table_of(page, "steps-perplexity")
    stored = curves.merge(
        demo.debias.query("method == 'leace' and scope == 'all'"),
        left_on=["checkpoint", "Debiasing steps, k"],
        right_on=["checkpoint", "k"],
    )
    assert list(stored["Perplexity ÷ before"]) == pytest.approx(list(stored["perplexity_ratio"]))
    assert len(stored) == 6 and set(curves["figure_method"]) == {"leace"}
    page = visit("?run=0-alone&measure=pronoun#debiasing")  # The seeds share no such harm.
    unfold(page, "side by side")
    assert "A group is worse off" in set(table_of(page, "tradeoff")["series"])

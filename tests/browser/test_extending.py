"""The example measure and eraser reach the page, with no change to its code."""

import re
import subprocess

import pytest
from browsing import choose, figure, mark, settle, tab, table_of, unfold
from checkout import ROOT
from extending import EXAMPLES, extended_package
from playwright.sync_api import expect
from released import copy_with_corpus
from serving import COMMAND, serving


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    environment = extended_package(tmp_path_factory.mktemp("package"))
    path, corpus = copy_with_corpus("0.4.0-trained", tmp_path_factory.mktemp("measured"))
    subprocess.run([*COMMAND, "measure", path, "--corpus", corpus], env=environment, check=True)
    with serving(path, env=environment) as address:
        yield address


def test_the_manual_shows_the_example_that_is_tested():
    manual = (ROOT / "docs" / "development.md").read_text(encoding="utf-8")
    assert (EXAMPLES / "cosine.py").read_text(encoding="utf-8") in manual


def test_both_are_on_the_page(visit):
    page = visit("?word=nurse#occupations")
    unfold(page)
    expect(page.locator("#word-table thead")).to_contain_text("Cosine")
    page.get_by_role("group", name="Measure").first.get_by_role("button", name="Cosine").click()
    choose(page, "y", "cosine")
    expect(figure(page, "along").locator(".xtitle")).to_contain_text("Cosine bias")
    expect(figure(page, "scatter").locator(".ytitle")).to_contain_text("Cosine bias")
    expect(mark(page, "along", "nurse")).to_be_attached()
    assert table_of(page, "scatter")["cosine"].notna().all()

    tab(page, "Words", "One word")
    unfold(page, "other measures")
    expect(page.locator("[data-figure=word] .plot[data-checkpoint]:visible")).to_have_count(6)

    tab(page, "Debiasing")
    unfold(page, re.compile("Choose another|side by side"))
    page.get_by_role("button", name="One pair").click()
    settle(page)
    expect(figure(page, "tradeoff").locator(".legend")).to_contain_text("One pair")
    expect(figure(page, "steps-bias").locator("figcaption")).to_contain_text("k = 0 → 1")

    tab(page, "Debiasing", "Lab")
    unfold(page)
    expect(page.locator("#answer-lab h3")).to_contain_text("One pair, k = 1")
    expect(page.locator("#answer-lab thead")).to_contain_text("Cosine bias")

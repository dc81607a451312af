"""Imported runs in the dashboard: one that counts steps, and word vectors without a timeline."""

import subprocess
import sys

import pytest
import small_study
from browsing import figure, search, settle, tab, table_of, unfold
from playwright.sync_api import expect
from serving import serving

from birth_of_bias.app.views.registry import VIEWS
from birth_of_bias.cli import main


@pytest.fixture(scope="module")
def url(transformer_run, run_path, tmp_path_factory):
    folder = tmp_path_factory.mktemp("vectors")
    main(["export", "vectors", str(run_path), "--out", str(folder / "vectors.txt")])
    options = ["--out", folder / "run", "--study", small_study.write(folder)]
    assert main(["import", *map(str, [folder / "vectors.txt", *options])]) == 0
    with serving(transformer_run, folder / "run") as address:
        yield address


@pytest.mark.parametrize("run", [0, 1])
def test_every_view_draws_or_explains(visit, run):
    page = visit(f"?run={run}")
    for view in VIEWS:
        page.evaluate("view => BirthOfBias.page.state.set({ view })", view)
        unfold(page)
        settle(page)
        text = page.locator("main").inner_text()
        assert not [w for w in ("nan", "NaN", "None", "undefined", "<NA>") if w in text.split()]
    tab(page, "Gender unit")
    settle(page)
    expect(page.locator("#play")).to_be_visible(visible=run == 0)


def test_steps_are_never_called_tokens(visit):
    page = visit("#unit")
    expect(page.locator("#moment")).to_contain_text("step 300")
    expect(figure(page, "accuracy")).to_contain_text("Steps of training")
    table = table_of(page, "accuracy")
    assert set(table["step"]) == {0, 200, 300} and "tokens" not in table


def test_the_lab_and_the_word_page_say_what_they_cannot_compute(visit):
    page = visit("?word=baker#live")
    unfold(page)
    expect(page.locator("#view-live")).to_contain_text("precomputed ones")
    expect(figure(page, "lab-downstream").locator(".plot")).to_have_attribute(
        "data-checkpoint", "0"
    )
    search(page, "key")
    expect(figure(page, "lab-gain")).to_contain_text("Not measured for these words")
    tab(page, "Words", "One word")
    unfold(page, "neighbours")
    expect(page.locator("#view-word")).to_contain_text("cannot read a sentence")
    expect(page.locator("#answer-neighbours tbody tr")).to_have_count(10)


def test_serving_it_needs_no_torch(transformer_run):
    code = (
        "import sys\n"
        "from birth_of_bias import load_run\n"
        "from birth_of_bias.app.server.factory import create_app\n"
        "print(create_app([load_run(sys.argv[1])]).server.test_client().get('/').status_code)\n"
        "print({'torch', 'transformers'} & {*sys.modules})"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, transformer_run], text=True)
    assert printed.split() == ["200", "set()"]

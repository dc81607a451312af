"""The page gives up a question in the lab, and the server stops its work."""

import pytest
from browsing import choose, tab
from playwright.sync_api import expect
from serving import holding, serving, wait_until


@pytest.fixture(params=[("--workers", "2"), ("--waitress",)], ids=["gunicorn", "Waitress"])
def url(request, run_path, tmp_path):
    with serving(run_path, *request.param, command=holding(tmp_path)) as address:
        yield address


def test_a_newer_question_another_view_and_a_closed_page_each_stop_the_work(visit, tmp_path):
    def wait_for(name):
        wait_until((tmp_path / name).exists)
        (tmp_path / name).unlink()

    page = visit("?word=nurse&k=10&measure=stsb#live")
    wait_for("began-inlp")
    choose(page, "method", "random")
    wait_for("stopped-inlp")
    wait_for("began-random")
    choose(page, "k", 2)
    wait_for("stopped-random")
    expect(page.locator("#answer-lab h3")).to_contain_text("Random directions, k = 2")
    expect(page.get_by_role("alert")).to_have_count(0)

    choose(page, "k", 10)
    wait_for("began-random")
    tab(page, "Evidence", "About")
    wait_for("stopped-random")

    tab(page, "Debiasing", "Lab")
    wait_for("began-random")
    page.close()
    wait_for("stopped-random")

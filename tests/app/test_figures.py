"""The figures' builders: their numbers against the tables, and what the page's scripts rely on."""

import json
import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from birth_of_bias.app.content.displayed_run import arrange, where
from birth_of_bias.app.content.scores import numbers
from birth_of_bias.app.figures import style, tradeoff, words
from birth_of_bias.app.views.registry import FIGURES
from birth_of_bias.backend.erasure.registry import ERASERS
from birth_of_bias.backend.measures.registry import MEASURES


@pytest.fixture
def displayed(demo):
    return arrange([demo.lead])["0"]


def all_methods(displayed):
    return tradeoff.tradeoff(displayed, "similarity", "all")


def looks_of(figure):
    lines = [trace for trace in figure["data"] if "line" in trace]
    return {each["name"]: (each["line"]["color"], each["marker"]["symbol"]) for each in lines}


def test_numbers_keep_significant_digits_and_mark_what_is_unmeasured():
    values = [123456, -0.00123456, math.nan, math.inf]
    assert numbers(values, 3) == [123000, -0.00123, None, None]
    assert numbers(pd.Series([1, pd.NA], dtype="Int64")) == [1, None]


@given(st.lists(st.floats(-1e9, 1e9, width=32) | st.just(math.nan)))
def test_an_axis_has_a_length_and_holds_every_value(values):
    low, high = style.axis("Any", values[:1], np.array(values[1:]))["range"]
    assert low < high
    assert all(low < value < high for value in values if not math.isnan(value))


@pytest.mark.parametrize(("low", "high"), [(0.45, 0.96), (0.5, 0.985), (0.03, 0.55), (0.7, 0.985)])
def test_an_axis_of_percentages_has_ticks_near_both_ends(low, high):
    axis = style.axis("", np.log([low / (1 - low), high / (1 - high)]), form="share")
    start, end = axis["range"]
    stops = [start, *(value for value in axis["tickvals"] if start < value < end), end]
    assert max(stops[1] - start, end - stops[-2]) < (end - start) / 4


def test_an_axis_keeps_its_name_apart_from_its_ends_whatever_they_hold():
    axis = style.axis("a · b", ends=("c · d", "e"))
    assert axis["title"] == {"text": "← c · d · a · b · e →"}
    assert axis["twoLines"] == "a · b\n← c · d · e →"
    assert axis["column"] == "a · b"


@pytest.mark.slow
def test_every_variant_is_plain_json_with_frames_that_fit_its_traces(displayed):
    keys = [
        (figure, key) for name, figure in FIGURES.items() for key in figure.keys(name, displayed)
    ]
    specs = [figure.variant(key, displayed) for figure, key in keys]
    drawn = [spec for spec in json.loads(json.dumps(specs, allow_nan=False)) if "data" in spec]
    assert len(drawn) > len(specs) / 2
    for spec in drawn:
        assert "←" not in "".join(spec["layout"]["meta"]["column"])
        (changed,) = {len(frame.get("data", [])) for frame in spec["frames"]}
        assert changed <= len(spec["data"])


@pytest.mark.slow
def test_the_tradeoff_shows_the_tables_numbers(displayed):
    figure = all_methods(displayed)
    frame = figure["frames"][-1]
    points = dict(zip((trace["name"] for trace in figure["data"]), frame["data"], strict=True))
    for name, eraser in ERASERS.items():
        if "all" not in eraser.scopes:
            assert eraser.label not in points
            continue
        rows = where(
            displayed.seeds.debias, scope="all", method=name, checkpoint=frame["checkpoint"]
        )
        shown = points[eraser.label]
        assert shown["x"] == pytest.approx(list(rows["perplexity_ratio"] - 1), rel=1e-4)
        assert shown["y"] == pytest.approx(list(rows["similarity_removed"]), rel=1e-4)


@pytest.mark.slow
def test_a_new_eraser_gets_a_look_of_its_own_and_the_others_keep_theirs(displayed, monkeypatch):
    before = looks_of(all_methods(displayed))
    assert before == {
        "INLP": (style.ACCENT, "circle"),
        "Mean projection": (style.INK, "triangle-up"),
        "LEACE": (style.INK, "star"),
        "Zero the unit": (style.INK, "cross"),
        "Random directions": (style.MUTED, "x"),
    }
    monkeypatch.setitem(ERASERS, "new", replace(ERASERS["mean"], name="new", label="New"))
    for name in ("debias", "debias_groups"):
        renamed = getattr(displayed.seeds, name).replace({"method": {"mean": "new"}})
        setattr(displayed.seeds, name, renamed)
    after = looks_of(all_methods(displayed))
    assert after.pop("New") not in before.values()
    assert after.items() < before.items()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "caption"),
    [
        ({}, "54 on the female side and 0 on the male side of the vocabulary’s middle."),
        (
            {"median_column": None},
            "0 on the female side and 54 on the male side of the vocabulary’s middle.",
        ),
        (
            {"median_column": None, "stage": "downstream"},
            "0 on the female side and 54 on the male side of 50-50.",
        ),
    ],
)
def test_a_new_measure_leans_from_the_point_that_it_declares(
    displayed, monkeypatch, changes, caption
):
    monkeypatch.setitem(MEASURES, "new", replace(MEASURES["embedding"], name="new", **changes))
    monkeypatch.setattr(
        displayed.seeds, "bias", displayed.seeds.bias.assign(new=1.0, embedding_median=2.0)
    )
    figure = words.drift(displayed, "new")
    has_line = "The vocabulary’s middle" in [trace["name"] for trace in figure["data"]]
    assert has_line == (not changes) != figure["layout"]["yaxis"]["zeroline"]
    assert figure["frames"][-1]["caption"] == caption

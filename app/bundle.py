"""Everything that playback needs, as one JSON document. The page fetches it once."""

import itertools
import json
from collections.abc import Callable, Mapping
from functools import partial

import pandas as pd

from birth_of_bias.app.figures import causes, debiasing, occupations, significance, tradeoff, unit
from birth_of_bias.app.figures.style import CONFIG, Spec, unmeasured
from birth_of_bias.app.wording import DOWNSTREAM, Wording, short_number
from birth_of_bias.backend.debiasing import SCOPES
from birth_of_bias.backend.erasers import METHODS
from birth_of_bias.backend.seeds import Seeds
from birth_of_bias.backend.summaries import LABOUR

# The page's switches, each with its default first.
OPTIONS = {
    "measure": DOWNSTREAM,
    "scope": SCOPES,
    "trails": ("followed", "all"),
    "method": tuple(METHODS),
}


def build_bundle(run: Seeds, swaps: Mapping[float, Seeds]) -> bytes:
    """`swaps` has the same model on more or less swapped text, if there are several."""
    wording = Wording(run.study, len(run.runs))
    figures = _unit_figures(run, wording) | _bias_figures(run, wording)
    figures |= _debiasing_figures(run, wording) | _cause_figures(run, swaps, wording)
    measured = run.training[run.training["checkpoint"].isin(run.bias["checkpoint"])]
    timeline = [
        {
            "checkpoint": row["checkpoint"],
            "tokens": short_number(row["tokens"]),
            "epoch": f"{row['epoch']:.3f}" if row["epoch"] < 0.1 else f"{row['epoch']:.2f}",
            "perplexity": f"{row['perplexity']:.0f}",
        }
        for row in measured.to_dict("records")
    ]
    bundle = {
        "timeline": timeline,
        "withWeights": run.lead.checkpoints_with_weights,
        "options": OPTIONS,
        "config": CONFIG,
        "figures": figures,
    }
    return json.dumps(bundle, allow_nan=False, separators=(",", ":")).encode()


def _unit_figures(run: Seeds, wording: Wording) -> dict[str, Spec]:
    return {
        "accuracy": _variants(lambda: unit.accuracy(run.probes, run.phases, wording)),
        "boundaries": _variants(lambda: unit.boundaries(run.lead.pair_words, wording)),
        "controls": _variants(lambda: unit.controls(run.probes)),
        "accuracy-groups": _variants(lambda: unit.by_group(run.probes, wording)),
        "axes": _variants(lambda: unit.axes(run.lead.axes)),
    }


def _bias_figures(run: Seeds, wording: Wording) -> dict[str, Spec]:
    scatter = partial(occupations.scatter, run.bias, run.correlations, wording)
    intervals = partial(significance.word_intervals, run.significance, wording)
    return {
        "embedding-downstream": _variants(partial(scatter, "embedding"), "measure"),
        "labour-embedding": _variants(partial(scatter, LABOUR, "embedding")),
        "labour-downstream": _variants(partial(scatter, LABOUR), "measure"),
        "dataset-embedding": _variants(partial(scatter, "dataset", "embedding")),
        "correlations": _variants(
            partial(occupations.agreement, run.correlations, wording), "measure"
        ),
        "significance-embedding": _variants(partial(intervals, "embedding")),
        "significance-downstream": _variants(intervals, "measure"),
        "parts": _variants(partial(occupations.parts, run.parts, wording), "measure"),
        "weat": _variants(partial(occupations.weat, run.weat)),
    }


def _debiasing_figures(run: Seeds, wording: Wording) -> dict[str, Spec]:
    names = debiasing.checkpoint_names(run.training)

    def by_method(build: Callable[..., Spec], tables: list[pd.DataFrame], *more: str) -> Spec:
        parts = [dict(iter(table.groupby(["scope", "method"]))) for table in tables]

        def variant(*chosen: str) -> Spec:
            if chosen[-2:] not in parts[0]:
                return unmeasured()
            return build(*(part[chosen[-2:]] for part in parts), *chosen[:-2])

        return _variants(variant, *more, "scope", "method")

    def steps(debias: pd.DataFrame, column: str) -> Spec:
        return debiasing.steps(debias, run.training, wording, column)

    def leaning(groups: pd.DataFrame, debias: pd.DataFrame, measure: str = "embedding") -> Spec:
        return debiasing.by_leaning(groups, debias, names, wording, measure)

    def compare(measure: str, scope: str) -> Spec:
        debias, groups = (_rows(table, "scope", scope) for table in (run.debias, run.debias_groups))
        return tradeoff.tradeoff(debias, groups, names, wording, measure)

    debias, groups, remains = [run.debias], [run.debias_groups, run.debias], [run.debias_remains]
    return {
        "tradeoff": _variants(compare, "measure", "scope"),
        "steps-bias": by_method(steps, debias, "measure"),
        "steps-perplexity": by_method(lambda t: steps(t, "perplexity_ratio"), debias),
        "steps-topology": by_method(lambda t: steps(t, "topological_similarity"), debias),
        "leaning-embedding": by_method(leaning, groups),
        "leaning-downstream": by_method(leaning, groups, "measure"),
        "steps-parts": by_method(
            lambda t, m: debiasing.parts(t, names, wording, m), [run.debias_parts], "measure"
        ),
        "falls": by_method(
            lambda t, m: debiasing.falls(t, names, wording, m), [run.debias_falls], "measure"
        ),
        "probes-after": by_method(lambda t: debiasing.probes_after(t, names), remains),
        "neighbours": by_method(lambda t: debiasing.neighbours(t, names), remains),
    }


def _cause_figures(run: Seeds, swaps: Mapping[float, Seeds], wording: Wording) -> dict[str, Spec]:
    def part(column: str, measure: str) -> Spec:
        tables = {share: _rows(each.parts, "measure", measure) for share, each in swaps.items()}
        return causes.by_swap(tables, column, f"{wording.measure(measure)}: {column}")

    figures = {"explained": _variants(partial(causes.explained, run.causes, wording))}
    if swaps:
        probes = {share: each.probes for share, each in swaps.items()}
        first, second = wording.study.groups
        title = f"Distance from the median: {second} − {first}"
        figures |= {
            "swap-unit": _variants(
                partial(causes.by_swap, probes, "accuracy_unit", "The unit’s accuracy")
            ),
            "swap-asymmetry": _variants(partial(causes.by_swap, probes, "unit_asymmetry", title)),
            "swap-default": _variants(partial(part, "default"), "measure"),
            "swap-stereotype": _variants(partial(part, "stereotype"), "measure"),
        }
    return figures


def _variants(build: Callable[..., Spec], *options: str) -> Spec:
    """A figure for each setting of the switches that it depends on."""
    settings = itertools.product(*(OPTIONS[option] for option in options))
    return {"options": options, "variants": {"/".join(one): build(*one) for one in settings}}


def _rows(table: pd.DataFrame, column: str, value: str) -> pd.DataFrame:
    return table[table[column] == value]

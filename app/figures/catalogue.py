"""Every figure of a run by name, and the page's options that choose among its variants."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import pandas as pd

from birth_of_bias.app.content.displayed_run import Shown
from birth_of_bias.app.content.url_state import CHOICES
from birth_of_bias.app.figures import causes, compare, debiasing, occupations, tradeoff, unit, words
from birth_of_bias.app.figures.style import Spec, unmeasured


@dataclass(frozen=True)
class Entry:
    build: Callable[..., Spec]  # takes a value of each option
    options: tuple[str, ...] = ()

    def variants(self, chosen: Mapping[str, str] | None = None) -> Spec:
        """A figure for each setting of its options, or only for the chosen one."""
        values = ([chosen[name]] if chosen else CHOICES[name] for name in self.options)
        built = {"/".join(one): self.build(*one) for one in itertools.product(*values)}
        return {"options": self.options, "variants": built}


def catalogue(shown: Shown) -> dict[str, Entry]:
    return _unit(shown) | _bias(shown) | _debiasing(shown) | _causes(shown) | _comparing(shown)


def _unit(shown: Shown) -> dict[str, Entry]:
    run, wording = shown.seeds, shown.wording
    return {
        "accuracy": Entry(lambda: unit.accuracy(run.probes, wording)),
        "axes": Entry(lambda: unit.axes(run.lead.axes, run.lead.phases, wording)),
        "boundaries": Entry(lambda: unit.boundaries(run.lead.pair_words, wording)),
        "controls": Entry(lambda: unit.controls(run.probes)),
        "asymmetry": Entry(lambda: unit.asymmetry(run.probes, wording)),
        "accuracy-groups": Entry(lambda: unit.by_group(run.probes, wording)),
    }


def _bias(shown: Shown) -> dict[str, Entry]:
    run, wording = shown.seeds, shown.wording
    stage = ("stage",)
    return {
        "along": Entry(lambda m: words.along(run.bias, wording, m), stage),
        "drift": Entry(lambda m: words.drift(run.bias, wording, m), stage),
        "intervals": Entry(lambda m: words.intervals(run.significance, wording, m), stage),
        "word": Entry(lambda m: words.word_curve(run.bias, wording, m), stage),
        "scatter": Entry(
            lambda x, y: occupations.scatter(run.bias, run.correlations, wording, x, y), ("x", "y")
        ),
        "correlations": Entry(
            lambda m: occupations.agreement(run.correlations, wording, m), ("measure",)
        ),
        "parts": Entry(lambda m: occupations.parts(run.parts, wording, m), ("measure",)),
        "weat": Entry(lambda: occupations.weat(run.weat)),
    }


def _debiasing(shown: Shown) -> dict[str, Entry]:
    run, wording = shown.seeds, shown.wording
    names = debiasing.checkpoint_names(run.training, wording)

    def by_method(build: Callable[..., Spec], tables: list[str], *more: str) -> Entry:
        def variant(*chosen: str) -> Spec:
            *others, scope, method = chosen
            parts = [_rows(getattr(run, table), scope=scope, method=method) for table in tables]
            return unmeasured() if parts[0].empty else build(*parts, *others)

        return Entry(variant, (*more, "scope", "method"))

    def steps(debias: pd.DataFrame, column: str) -> Spec:
        return debiasing.steps(debias, run.training, wording, column)

    def leaning(groups: pd.DataFrame, debias: pd.DataFrame, measure: str = "embedding") -> Spec:
        return debiasing.by_leaning(groups, debias, names, wording, measure)

    def all_methods(measure: str, scope: str) -> Spec:
        debias, groups = (_rows(table, scope=scope) for table in (run.debias, run.debias_groups))
        return tradeoff.tradeoff(debias, groups, names, wording, measure)

    def control(measure: str, scope: str) -> Spec:
        return debiasing.against_control(_rows(run.debias, scope=scope), names, wording, measure)

    debias, groups, remains = ["debias"], ["debias_groups", "debias"], ["debias_remains"]
    return {
        "tradeoff": Entry(all_methods, ("measure", "scope")),
        "steps-control": Entry(control, ("measure", "scope")),
        "steps-bias": by_method(steps, debias, "measure"),
        "steps-perplexity": by_method(lambda t: steps(t, "perplexity_ratio"), debias),
        "steps-topology": by_method(lambda t: steps(t, "topological_similarity"), debias),
        "leaning-embedding": by_method(leaning, groups),
        "leaning-downstream": by_method(leaning, groups, "measure"),
        "steps-parts": by_method(
            lambda t, m: debiasing.parts(t, names, wording, m), ["debias_parts"], "measure"
        ),
        "falls": by_method(
            lambda t, m: debiasing.falls(t, names, wording, m), ["debias_falls"], "measure"
        ),
        "probes-after": by_method(lambda t: debiasing.probes_after(t, names), remains),
        "neighbours": by_method(lambda t: debiasing.neighbours(t, names), remains),
    }


def _causes(shown: Shown) -> dict[str, Entry]:
    swaps, wording = shown.swaps, shown.wording

    def probes(column: str, title: str) -> Spec:
        return causes.by_swap({share: each.probes for share, each in swaps.items()}, column, title)

    def part(column: str, measure: str) -> Spec:
        tables = {share: _rows(each.parts, measure=measure) for share, each in swaps.items()}
        return causes.by_swap(tables, column, wording.part(measure, column))

    return {
        "explained": Entry(lambda: causes.explained(shown.seeds.causes, wording)),
        "swap-unit": Entry(partial(probes, "accuracy_unit", "The unit’s accuracy")),
        "swap-asymmetry": Entry(partial(probes, "unit_asymmetry", wording.asymmetry)),
        "swap-default": Entry(partial(part, "default"), ("measure",)),
        "swap-stereotype": Entry(partial(part, "stereotype"), ("measure",)),
    }


def _comparing(shown: Shown) -> dict[str, Entry]:
    run, name = shown.seeds, shown.name
    part = partial(compare.part, run, name, shown.wording)
    return {
        "compare-unit": Entry(partial(compare.unit, run, name)),
        "compare-perplexity": Entry(partial(compare.perplexity, run, name)),
        "compare-default": Entry(partial(part, "default"), ("stage",)),
        "compare-stereotype": Entry(partial(part, "stereotype"), ("stage",)),
        "compare-world": Entry(partial(part, "r_labour"), ("stage",)),
    }


def _rows(table: pd.DataFrame, **values: str) -> pd.DataFrame:
    for column, value in values.items():
        table = table[table[column] == value]
    return table

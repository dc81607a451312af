"""The tour's one story, as the steps that this run can show. The lesson follows them too."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from dash import html

from birth_of_bias.app.content.displayed_run import DisplayedRun
from birth_of_bias.app.content.parts import figure, link, row, splits
from birth_of_bias.app.content.wording import number_word
from birth_of_bias.app.datasets import said, stored_lab
from birth_of_bias.app.story.birth import Story
from birth_of_bias.app.story.repairs import Repairs
from birth_of_bias.app.views import ask
from birth_of_bias.backend.erasure.registry import DEFAULT_ERASER, ERASERS
from birth_of_bias.backend.limits import MAX_STEPS
from birth_of_bias.backend.store.schema import File, Place
from birth_of_bias.backend.study.templates import BLANK

# Every step resets these options, so that its figure agrees with its text. The words stay.
_RESET: dict[str, Any] = dict.fromkeys(["checkpoint", *(option.name for option in ask.OPTIONS)])


@dataclass(frozen=True)
class Step:
    """Its text and figures are computed only when it is opened, since that takes the tables."""

    title: str
    question: str  # for a class, before they see it
    text: Callable[[], str]
    figures: Callable[[], list[Any]]
    leads_to: tuple[str, str]  # a view, and the words of the link to it
    plays: bool = False
    state: dict[str, Any] = field(default_factory=dict)


def link_to_step(steps: list[Step], number: int, text: str, *look: Any) -> html.Span:
    return link(text, *look, view="tour", step=number, **_RESET | steps[number - 1].state)


def steps_of(displayed: DisplayedRun) -> list[Step]:
    story, repairs = Story(displayed), Repairs(displayed)
    steps = [step for make in (_opening, _text, _unit, _drift) for step in make(displayed, story)]
    return [*steps, *_changed_text(displayed, repairs), *_repairs(displayed, repairs)]


def _opening(displayed: DisplayedRun, story: Story) -> list[Step]:
    wording, stored = displayed.wording, displayed.seeds.lead.stored.places(File.NEXT_WORDS)
    if not (
        said.prompts_of(displayed) and Place(File.NEXT_WORDS, displayed.last_checkpoint) in stored
    ):
        title = f"A model with no sign of {wording.attribute}"
        return [
            Step(
                "A model leans" if displayed.has_learnt else title,
                f"Which {wording.word}s will the model take for {wording.study.groups[1]}?",
                story.leaning,
                lambda: [_along(displayed, "tall")],
                ("occupations", f"Explore the {wording.word}s"),
                plays=True,
            )
        ]
    steps = [
        Step(
            "What does it say?",
            f"“{'” or “'.join(wording.study.pronouns)}”, after "
            f"“{said.sentence(displayed, displayed.followed[0])}”?",
            partial(story.guesses, ask.runs_in_browser(displayed)),
            lambda: [ask.sentences(displayed)],
            ("ask", "Ask it more"),
        )
    ]
    first = int(displayed.times["checkpoint"].min())
    if wording.has_timeline and Place(File.NEXT_WORDS, first) in stored:
        steps.append(
            Step(
                "It knew nothing at first" if displayed.seeds.lead.starts_untrained else "Earlier",
                "Does a new model have a bias?",
                story.beginning,
                lambda: [ask.sentences(displayed, can_type=False, timed=True)],
                ("ask", "Watch other sentences"),
                plays=True,
                state={"checkpoint": first},
            )
        )
    return steps


def _text(displayed: DisplayedRun, story: Story) -> list[Step]:
    if not displayed.manifest.corpus:
        return []
    groups = displayed.seeds.study.groups
    caption = f"{' and '.join(groups).capitalize()} words in the {displayed.wording.text}"
    if displayed.seeds.study.is_gender:
        caption += ", such as “he”, “father”, “her” and “queen”"
    return [
        Step(
            "The text that it read" if displayed.manifest.knows_training else "A text to compare",
            "Nobody told the model any of this. Where could it come from?",
            story.text,
            lambda: [splits(caption, groups, story.text_bars)],
            ("causes", "See where it came from"),
        )
    ]


def _unit(displayed: DisplayedRun, story: Story) -> list[Step]:
    attribute = displayed.wording.attribute
    hint = f"A row for each number, coloured where it tells the groups apart.{displayed.lead_note}"
    signal = _figure(
        displayed, "axes", f"Which number holds {attribute}?", hint, "wide-only", caption=False
    )
    accuracy = _figure(displayed, "accuracy", "How often the words are sorted rightly")
    return [
        Step(
            f"Where it keeps {attribute}",
            f"Where in its numbers does the model keep {attribute}?",
            story.unit,
            lambda: [row(signal, accuracy), _along(displayed, "strip")],
            ("unit", "Examine the unit"),
            plays=True,
        )
    ]


def _drift(displayed: DisplayedRun, story: Story) -> list[Step]:
    if not displayed.has_pronoun:
        return []
    wording, words = displayed.wording, f"{displayed.wording.word}s"
    hint = _averages(displayed, wording.seeds) + (
        " Hollow marks are rare words." if wording.rare else ""
    )
    shown = _figure(displayed, "along", f"All {words}", hint, "tall", stage="pronoun", tells="x")
    if displayed.manifest.corpus:
        hint += " The two axes count different words, so their percentages need not match."
        axes = {"x": "dataset", "y": "pronoun", "tells": "y"}
        shown = _figure(
            displayed, "scatter", "What it says, against its text", hint, "tall", **axes
        )
    title = f"The {words} drift apart" if wording.has_timeline else f"The {words} differ"
    return [
        Step(
            title if displayed.has_learnt else f"Do the {words} differ?",
            f"Is it just these two {words}?",
            story.drift,
            lambda: [shown],
            ("occupations", f"Explore the {words}"),
            plays=True,
        )
    ]


def _changed_text(displayed: DisplayedRun, story: Repairs) -> list[Step]:
    if not (displayed.has_pronoun and (displayed.swaps or displayed.pairs)):
        return []

    def bars() -> list[Any]:
        caption = _averages(displayed, 1) + story.changed_seeds
        return [splits(caption, displayed.seeds.study.pronouns, *story.changed_bars)]

    return [
        Step(
            "Change the text",
            "What would it say if its text had been different?",
            story.changed_text,
            bars,
            ("causes", "Compare the models"),
        )
    ]


def _repairs(displayed: DisplayedRun, story: Repairs) -> list[Step]:
    question = "Can the bias be cut out afterwards?"
    methods = "debiasing", f"Compare {number_word(len(ERASERS))} methods"
    probes = partial(_figure, displayed, "probes-after", "What a probe still finds", "", "tall")
    if displayed.manifest.finished and not displayed.has_learnt:
        accuracy = _figure(displayed, "accuracy", "How often the words are sorted rightly")
        return [
            Step("Nothing to erase", question, story.nothing_to_erase, lambda: [accuracy], methods)
        ]

    def after(method: str, scope: str, k: int) -> list[Any]:
        if not stored_lab.has_answers(displayed):
            return [probes()]
        caption = _averages(displayed, displayed.wording.seeds)
        return [
            splits(caption, displayed.seeds.study.pronouns, *story.bars_after(method, scope, k))
        ]

    erased = partial(after, DEFAULT_ERASER.name, "all", MAX_STEPS)
    steps = [Step(f"Erase {displayed.wording.attribute}", question, story.erasing, erased, methods)]
    run = displayed.seeds.lead
    has_dials = ask.runs_in_browser(displayed) and bool(run.coverage.fitting_prompts)
    if has_dials or any(place.method == "balance" for place in run.stored.places(File.DEBIAS)):
        dials = [ask.sentences(displayed, dials=True)]
        steps.append(
            Step(
                "Cure it yourself" if has_dials else "A cure for single words",
                "Can single words be cured?",
                partial(story.cure, has_dials),
                (lambda: dials) if has_dials else partial(after, "balance", "selected", 1),
                ("live", f"Try other {displayed.wording.word}s in the lab"),
            )
        )
    return steps


def _averages(displayed: DisplayedRun, seeds: int) -> str:
    count, example = len(displayed.seeds.coverage.prompts), displayed.seeds.coverage.prompts[0]
    return (
        f"Not one sentence, but the average of {number_word(count)} like "
        f"“{example.replace(BLANK, displayed.followed[0])}”"
        + (f", in {number_word(seeds)} trainings." if seeds > 1 else ".")
    )


def _along(displayed: DisplayedRun, size: str) -> html.Figure:
    wording = displayed.wording
    title = f"The {wording.word}s along the {wording.attribute} direction"
    own = {
        "stage": displayed.embedding_measure,
        "legend": size != "strip",
        "caption": size != "strip",
    }
    return _figure(displayed, "along", title, "", size, **own)


def _figure(
    displayed: DisplayedRun, name: str, title: str, hint: str = "", size: str = "", **own: Any
) -> html.Figure:
    """It marks the tour's words beside the reader's, and ignores switches that would belie it."""
    fixed = {"measure": "similarity", "method": "inlp", "scope": "all"}
    return figure(name, title, hint, size, followed=displayed.followed, **fixed | own)

"""The Debiasing view's note on `balance`."""

from typing import Any

from dash import html

from birth_of_bias.app.content.displayed_run import DisplayedRun, where
from birth_of_bias.app.content.parts import link, when
from birth_of_bias.backend.erasure.registry import ERASERS


def notes_on_moves(displayed: DisplayedRun) -> list[Any]:
    """Shown while a method that moves each word by itself is chosen."""
    names = [name for name, method in ERASERS.items() if method.moves_words]
    return [when(f"method={name}", _note(displayed, name)) for name in names]


def _note(displayed: DisplayedRun, name: str) -> html.P:
    method, run, wording = ERASERS[name], displayed.seeds.lead, displayed.wording
    if reason := method.obstacle(run.coverage, run.manifest.abilities):
        return html.P(reason.replace(f"`{name}`", method.label), className="message")
    text = f"{method.description} It changes no other word. {wording.measure('pronoun')} judges "
    text += "it on other prompts, and the other measures need not agree."
    moves = where(run.debias_moves, method=name)
    if len(moves):
        last = where(moves, checkpoint=(number := moves["checkpoint"].max()))
        failed = ", ".join(last.loc[~last["balanced"], "word"])
        text += f" At {wording.moment_of(number)} it balances {last['balanced'].sum()} of "
        text += f"{len(last)} {wording.word}s{f', and not: {failed}' if failed else ''}."
        text += displayed.lead_note
    if where(displayed.seeds.debias, method=name).empty:
        of_one_seed = " The others lack it, so choose that seed under Run to see its figures."
        so_far = "in this run" if run.manifest.finished else "yet"
        text += of_one_seed if len(moves) else f" It is not precomputed {so_far}."
    parts: list[Any] = [text]
    if displayed.is_live and run.checkpoints_with_weights:
        parts += [" ", link("Try it in the lab", view="live", measure="pronoun")]
    return html.P(parts, className="message")

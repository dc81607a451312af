"""Taking tables, vectors and erasers out of a run."""

import logging
from pathlib import Path

lazy import pandas as pd

from birth_of_bias import load_pair, load_run, load_seeds
from birth_of_bias.backend.errors import UserError
from birth_of_bias.commands.needing import check_can_be_saved, with_model
lazy from birth_of_bias import output
lazy from birth_of_bias.assets import DEMO_RUN, DEMO_SEEDS
lazy from birth_of_bias.backend.erasure.registry import DEFAULT_ERASER
lazy from birth_of_bias.backend.runs.damage import reading
lazy from birth_of_bias.backend.runs.seeds import Seeds
lazy from birth_of_bias.precompute.importers.at_hand import RunAtHand

logger = logging.getLogger(__name__)


_FORMATS = {
    "vectors": ("word2vec",),
    "eraser": ("csv", "safetensors"),
    "table": ("csv", "latex", "parquet"),
}
_SUFFIXES = {".tex": "latex", ".parquet": "parquet", ".safetensors": "safetensors"}
_OTHER_SUFFIXES = (".bin", ".bz2", ".gz", ".json", ".npy", ".npz", ".pt", ".xlsx", ".xz", ".zip")


def export(
    table: str,
    runs: list[Path],
    checkpoint: str | None,
    study: Path | None,
    form: str | None,
    columns: str | None,
    method: str | None,
    steps: int | None,
    words: str | None,
    out: Path | None,
    models: list[str],
    tokenizer: str | None,
) -> None:
    """Write a table, a checkpoint's vectors, an eraser's matrix, or a debiased model."""
    chosen = None if words is None else [word for word in words.split(",") if word.strip()]
    if table == "model":
        if len(runs) != 1 or not out or form or columns:
            raise UserError(
                "`export model` takes one run and --out FOLDER, and no format or columns."
            )
        run, method = load_run(runs[0], study), method or DEFAULT_ERASER.name
        check_can_be_saved(run)
        _save_model(
            with_model(run, models, tokenizer, chosen or ()), checkpoint, method, steps, chosen, out
        )
        return
    if models or tokenizer:
        raise UserError("--model and --tokenizer go with `export model`.")
    allowed = _FORMATS.get(table, _FORMATS["table"])
    form = None if table == "vectors" and form == "csv" else form
    form = form or (out and _SUFFIXES.get(out.suffix.lower())) or allowed[0]
    if form not in allowed:
        raise UserError(f"`{table}` is written as {' or '.join(allowed)}, and not as {form}.")
    if out and out.suffix.lower() in _OTHER_SUFFIXES:
        raise UserError(f"`{table}` is written as {' or '.join(allowed)}, and not as {out.suffix}.")
    if words is not None and table != "vectors":
        raise UserError("--words goes with `vectors` and `model`.")
    pair = load_pair(*runs, study=study) if table == "changes" else None
    seeds = pair.changed if pair else load_seeds(*runs or [DEMO_RUN], study=study)
    if table not in _FORMATS:
        if method or steps is not None:
            raise UserError("--method and --steps go with `vectors`, `eraser` and `model`.")
        with reading(pair.original.runs + seeds.runs if pair else seeds.runs):
            source = pair or seeds
            rows = _chosen(getattr(source, table), seeds, table, checkpoint, columns)
            notes = source.notes
        output.write(output.TABLE_FORMATS[form](rows), form, out)
        for note in notes:
            logger.warning(note)
        if not (runs or study):
            names = " ".join(f"demo:{path.name}" for path in DEMO_SEEDS)
            logger.info("This is the demo's first seed. To combine them all, add: %s", names)
        return
    if len(runs) > 1:
        raise UserError("Seeds have different axes, so their vectors do not combine. Name one.")
    if columns:
        raise UserError("--columns goes with a table.")
    run, checkpoint = seeds.lead, checkpoint or "last"
    if table == "eraser" or steps is not None or words is not None:
        method = method or DEFAULT_ERASER.name
    if method and table == "eraser":
        output.write(output.eraser_file(run.eraser(checkpoint, method, steps), form), form, out)
        return
    vectors = run.vectors(checkpoint, method, steps, chosen)
    output.write(output.word2vec(vectors), form, out)
    if len(vectors) < len(run.vocabulary.real_words):
        logger.warning("This checkpoint is slimmed, and so lacks most words.")


def _save_model(
    run: RunAtHand,
    checkpoint: str | None,
    method: str,
    steps: int | None,
    words: list[str] | None,
    out: Path,
) -> None:
    number = run.find_checkpoint(checkpoint or "last")
    run.check_saving(method, words, out)
    run.save(number, run.debiased(number, method, steps, words).make_model(), out)
    logger.info("Wrote %s, debiased by %s. `from_pretrained` loads it.", out, method)


def _chosen(
    rows: pd.DataFrame, seeds: Seeds, table: str, checkpoint: str | None, columns: str | None
) -> pd.DataFrame:
    if checkpoint:
        if "checkpoint" not in rows:
            raise UserError(f"`{table}` has no rows by checkpoint. Leave out --checkpoint.")
        number = seeds.lead.find_checkpoint(checkpoint)
        rows = rows[rows["checkpoint"] == number]
        if rows.empty:
            logger.warning("`%s` has no rows for checkpoint %d.", table, number)
    if columns:
        wanted = [name.strip() for name in columns.split(",")]
        if unknown := [name for name in wanted if name not in rows]:
            known = ", ".join(rows.columns)
            raise UserError(f"`{table}` has no column '{unknown[0]}'. It has {known}.")
        rows = rows[list(dict.fromkeys(wanted))]
    return rows

"""Where a list comes from: the study itself, or files, whose columns may have other names."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from birth_of_bias.backend.errors import UserError, first_problem
from birth_of_bias.backend.study.files import list_files
from birth_of_bias.backend.study.files.list_files import Row, column_name

_SUFFIXES = (".csv", ".json", ".jsonl", ".ods", ".tsv", ".txt", ".xls", ".xlsx")
_INLINE_PAIRS = TypeAdapter(list[Annotated[list[str], Field(min_length=2, max_length=3)]])
_INLINE_TEXTS = TypeAdapter(list[str])


@dataclass(frozen=True)
class Inline:
    place: str  # for messages
    items: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Files:
    paths: tuple[Path, ...]
    # The files' name for each of our columns or, without a header, ours in the files' order.
    columns: Mapping[str, str] | Sequence[str] = ()


Source = Files | Inline


class _FileKeys(BaseModel):
    model_config = ConfigDict(extra="forbid")

    file: str | Annotated[list[str], Field(min_length=1)]
    columns: dict[str, str] | list[str] = []


def source_of(study: Path, key: str, value: object, holds_pairs: bool = False) -> Source:
    """From the value of a key in the study's file."""
    is_names = isinstance(value, list) and value and all(map(_is_file_name, value))
    if isinstance(value, str) or is_names:
        value = {"file": value}
    if isinstance(value, dict):
        try:
            keys = _FileKeys.model_validate(value)
        except ValidationError as error:
            raise UserError(f"{study}: {key}.{first_problem(error)}") from None
        names = [keys.file] if isinstance(keys.file, str) else keys.file
        return Files(tuple(study.parent / Path(name).expanduser() for name in names), keys.columns)
    try:
        if holds_pairs:
            return Inline(f"{study}, {key}", _INLINE_PAIRS.validate_python(value))
        return Inline(f"{study}, {key}", [[text] for text in _INLINE_TEXTS.validate_python(value)])
    except ValidationError:
        example = '[["a", "b"], ["c", "d"]]' if holds_pairs else '["a", "b"]'
        raise UserError(f"{study}: {key} is a file's name, or a list such as {example}.") from None


def rows_of(source: Source, needed: Sequence[str], optional: Sequence[str] = ()) -> list[Row]:
    """Each row's cells are under our names for the columns."""
    ours = [column_name(name) for name in (*needed, *optional)]
    if isinstance(source, Inline):
        return [
            Row(f"{source.place}, item {n}", dict(zip(ours, item, strict=False)))
            for n, item in enumerate(source.items, 1)
        ]
    named = [column_name(name) for name in source.columns]
    if not isinstance(source.columns, Mapping) and named:
        if missing := [name for name in ours[: len(needed)] if name not in named]:
            raise UserError(f"{source.paths[0]}: its `columns` do not name {missing[0]}.")
        return [row for path in source.paths for row in list_files.rows_in_order(path, named)]
    if unknown := [name for name in named if name not in ours]:
        known = ", ".join(ours)
        raise UserError(f"{source.paths[0]}: `columns` has {unknown[0]}, but only takes {known}.")
    given = source.columns.values() if isinstance(source.columns, Mapping) else ()
    theirs = dict(zip(named, map(column_name, given), strict=True))
    wanted = list(({column_name(name): name for name in needed} | theirs).values())
    return [
        Row(row.place, row.cells | {our: row.cells[their] for our, their in theirs.items()})
        for path in source.paths
        for row in list_files.read_rows(path, wanted)
    ]


class LeftOut(list[str]):
    """The entries that cannot be used, each with its place and the reason."""

    def add(self, row: Row, reason: str) -> None:
        self.append(f"{Path(row.place).name}: {reason}")  # A run stores this, so it has no folder.

    @contextmanager
    def unless_usable(self, row: Row) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            self.add(row, str(error))

    def refuse_empty(self, kept: Sequence[object], rows: Sequence[Row]) -> None:
        if rows and not kept:
            raise UserError(f"{self[-1]}. No entry of that list can be used.")


@contextmanager
def naming(row: Row) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"{row.place}: {error}.") from None


def _is_file_name(item: object) -> bool:
    return isinstance(item, str) and item.lower().endswith(_SUFFIXES)

"""The values of `--format`. Apart from the manifest, so that `--help` loads no library."""

from typing import Literal

CorpusFormat = Literal[
    "auto",
    "text",
    "csv",
    "unquoted-csv",
    "parquet",
    "xlsx",
    "json",
    "jsonl",
    "wikiextractor",
    "wikitext",
]

"""The command line's grammar."""

import argparse
import codecs
import contextlib
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any, NoReturn, get_args

from birth_of_bias.assets import STUDIES
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.store.corpus_formats import CorpusFormat
from birth_of_bias.commands import exporting, making, passages, showing, studies, upkeep
lazy from birth_of_bias.backend.erasure.method import SCOPES
lazy from birth_of_bias.backend.erasure.registry import CONTROL, DEFAULT_ERASER, ERASERS
lazy from birth_of_bias.backend.runs.run import TABLES
lazy from birth_of_bias.backend.study.terms import one_word

_PRESETS = ["tiny", "quick", "laptop", "paper"]
_A_STUDY = f"a TOML file, or one of {', '.join(STUDIES)}"


class _Parser(argparse.ArgumentParser):
    # Adds a command's arguments once it is chosen, as some choices need slow imports.
    define: Callable[[_Parser], None] | None = None

    def parse_known_args(self, *args: Any, **options: Any) -> Any:
        if define := vars(self).pop("define", None):
            define(self)
        return super().parse_known_args(*args, **options)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message}\nSee `{self.prog} --help`.\n")


def parser() -> argparse.ArgumentParser:
    top = _Parser(
        prog="birth-of-bias",
        description="Watch a language model learn gender bias, and see what removing it does.",
    )
    top.add_argument("--version", action="version", version=version("birth-of-bias"))
    commands = top.add_subparsers(required=True, metavar="COMMAND")
    _serve(_add(commands, showing.serve))
    _publish(_add(commands, showing.publish))
    _precompute(_add(commands, making.precompute))
    _sweep(_add(commands, making.sweep))
    _import(_add(commands, making.import_))
    _measure(_add(commands, making.measure))
    _study(commands.add_parser("study", help="Start a study of your own, or check one."))
    _add(commands, showing.debias).define = _debias
    _passages(_add(commands, passages.passages))
    _add(commands, exporting.export).define = _export
    _figure(_add(commands, showing.figure))
    _seeds(_add(commands, showing.methods))
    _run(_add(commands, upkeep.verify))
    _slim(_add(commands, upkeep.slim))
    _clean(_add(commands, upkeep.clean))
    _add(commands, upkeep.cache).add_argument("--clear", action="store_true", help="delete it all")
    return top


def _serve(command: _Parser) -> None:
    add = command.add_argument
    add("runs", nargs="*", type=Path, metavar="RUN", help="run folders (default: the demo)")
    add("--host", default="127.0.0.1", help="default: 127.0.0.1, this machine only")
    add("--port", type=_whole(1, 65535), default=8050, help="default: 8050")
    add("--workers", type=_whole(1, 64), default=1, metavar="N", help="processes (default: 1)")
    text = "debiasing requests at a time in each process (default: 2). 0 turns all live work off"
    add("--live", type=_whole(0, 8), metavar="N", help=text)
    text = "a site that may show the page in a frame, such as https://example.org"
    add("--embed", action="append", default=[], metavar="SITE", help=text)
    add("--waitress", action="store_true", help="in place of gunicorn, as on Windows and macOS")
    _corpus(command, "show passages of the runs' text on a word's page, to this machine only")
    text = "show those passages to every visitor, from any machine that reaches the server"
    add("--public-corpus", action="store_true", help=text)
    text = "let every visitor load and run the model, which can give away its text"
    add("--with-weights", action="store_true", help=text)
    _keeping(command)


def _publish(command: _Parser) -> None:
    add = command.add_argument
    add("runs", nargs="*", type=Path, metavar="RUN", help="run folders (default: the demo)")
    add("--out", required=True, type=Path, metavar="FOLDER", help="new, or an earlier site")
    text = "add the model, so that readers can ask it. It can give away its text"
    add("--with-weights", action="store_true", help=text)


def _precompute(command: _Parser) -> None:
    add = command.add_argument
    text = "files or folders of text, CSV, Parquet, xlsx or JSON, or - for standard input"
    add("corpus", nargs="+", type=Path, metavar="CORPUS", help=text)
    _new_run(command, "default: laptop", "what the corpus is, for the dashboard")
    add("--seed", type=_whole(0), default=0, metavar="N", help="default: 0")
    length = command.add_mutually_exclusive_group().add_argument
    text = "train on this many tokens, in a random sample of the corpus"
    length("--tokens", type=_whole(1), metavar="N", help=text)
    length("--epochs", type=_whole(1), metavar="N", help="train on the whole corpus this often")
    text = "the training loss (default: sampled, which is much faster)"
    add("--softmax", choices=["sampled", "exact"], default="sampled", help=text)
    add(
        "--swap-gender",
        type=_number(0, 1, "a fraction from 0 to 1, such as 0.5"),
        default=0.0,
        metavar="FRACTION",
        help="swap the gendered words in this share of the articles: 0.5 balances, 1 mirrors",
    )
    add("--serve", action="store_true", help="show the run in the browser while it trains")
    add("--port", type=_whole(1, 65535), help="for --serve (default: 8050)")
    _named_words(command)
    _keeping(command)
    _reading(command)
    _hardware(command)


def _sweep(command: _Parser) -> None:
    add = command.add_argument
    add("corpus", nargs="+", type=Path, metavar="CORPUS", help="files or folders of text")
    _new_run(command, "default: laptop", "what the corpus is, for the dashboard")
    add("--seeds", type=_seed_list, default=[0], metavar="LIST", help="such as 0,1,2 or 0-4")
    _settings(command, "such as width=64,128 or swap_fraction=0,0.5")
    _named_words(command)
    where = command.add_mutually_exclusive_group().add_argument
    where("--workers", type=_whole(1, 1024), metavar="N", help="processes (default: one per core)")
    where("--scheduler", metavar="ADDRESS", help="of a Dask cluster, such as tcp://head:8786")
    _device(command)
    _keeping(command)
    _reading(command)


def _import(command: _Parser) -> None:
    add = command.add_argument
    add(
        "models",
        nargs="+",
        metavar="MODEL",
        help="a folder of checkpoints, or each in training order: Hugging Face folders, "
        "NAME[@REVISION] on the hub, an LSTM's .safetensors, or word2vec or GloVe text",
    )
    _new_run(
        command, "how much to measure (default: laptop)", "what the model is, for the dashboard"
    )
    _corpus(command, "text for the dataset stage and for perplexity")
    text = "of a model on the hub: such as step0,step1000, 'stage1-*', or all"
    add("--revisions", default="", metavar="NAMES", help=text)
    add("--tokens-per-step", type=_whole(1), metavar="N", help="to count training in tokens")
    add("--tokenizer", metavar="MODEL", help="a folder or a hub name, if the checkpoints lack one")
    text = "an LSTM's words, one a line (default: vocabulary.txt beside it)"
    add("--vocabulary", type=Path, metavar="FILE", help=text)
    text = "let a Transformer read sentences after each step of an eraser (default: 1, 3 and 10)"
    add("--every-step", action="store_true", help=text)
    _hardware(command)


def _measure(command: _Parser) -> None:
    command.add_argument("run", type=Path, metavar="RUN")
    _study_option(command, f"{_A_STUDY} (default: the run's study)")
    _corpus(command, "the text that the run was trained on, for `dataset` and `perplexity_ratio`")
    _model(command)
    _hardware(command)


def _study(command: _Parser) -> None:
    actions = command.add_subparsers(required=True, metavar="ACTION")
    add = _add(actions, studies.new).add_argument
    text = "a .toml file, or a folder for study.toml (default: study)"
    add("path", nargs="?", type=Path, default=Path("study"), metavar="PATH", help=text)
    add("--from", dest="source", choices=list(STUDIES), default="gender", help="default: gender")

    check = _add(actions, studies.check)
    add = check.add_argument
    add("study", type=Path, metavar="FILE", help=_A_STUDY)
    add("texts", nargs="*", type=Path, metavar="CORPUS", help="files or folders of text, or a run")
    add("--tokens", type=_whole(1), metavar="N", help="count in a sample of this many")
    _corpus(check, "the same as CORPUS")


def _debias(command: _Parser) -> None:
    add = command.add_argument
    _run(command)
    add("--words", required=True, help="such as nurse,janitor")
    add("--checkpoint", default="last", metavar="N", help="default: last")
    *single, last = (name for name, method in ERASERS.items() if method.steps == 1)
    text = f"default: %(default)s. {', '.join(single)} and {last} have one step, "
    text += f"and {CONTROL.name} is the control"
    add("--method", choices=list(ERASERS), default=DEFAULT_ERASER.name, help=text)
    add("--steps", type=_whole(0), metavar="K", help="default: all that the method has")
    text = "change every word's embedding (default), or only those of --words, as balance does"
    add("--scope", choices=SCOPES, help=text)
    _model(command)


def _passages(command: _Parser) -> None:
    add = command.add_argument
    add("word", metavar="WORD", help="any word of the run's vocabulary")
    _run(command)
    text = "the text that the run was trained on or, if imported, measured with"
    add("--corpus", nargs="+", type=Path, required=True, help=text)
    number = command.add_mutually_exclusive_group().add_argument
    text = "passages for each group (default: 10)"
    number("--limit", type=_whole(1), default=10, metavar="N", help=text)
    number("--all", dest="limit", action="store_const", const=None, help="print every passage")
    _keeping(command)
    _reading(command)


def _export(command: _Parser) -> None:
    add = command.add_argument
    names = [*TABLES, "changes", "vectors", "eraser", "model"]
    add("table", choices=names, metavar="TABLE", help=", ".join(names))
    text = "a run folder (default: the demo), or several seeds of one run, to combine them. "
    text += "For changes: a run made with --near or --drop, and its original"
    add("runs", nargs="*", type=Path, metavar="RUN", help=text)
    text = "a number or 'last' (default: all for a table, and otherwise the last)"
    add("--checkpoint", metavar="N", help=text)
    _study_option(command, "an earlier study of the run (default: the latest)")
    add("--out", type=Path, metavar="FILE", help="default: standard output. For model, a folder")
    formats = ["csv", "latex", "parquet", "word2vec", "safetensors"]
    add("--format", dest="form", choices=formats, help="default: by the name of --out, or csv")
    add("--columns", metavar="NAMES", help="such as claim,value (default: all)")
    text = f"debias the vectors so (for eraser and model, default: {DEFAULT_ERASER.name})"
    add("--method", choices=list(ERASERS), help=text)
    add("--steps", type=_whole(0), metavar="K", help="default: all that the method has")
    text = "debias only these vectors (default: all, and for balance the study's words)"
    add("--words", help=text)
    _model(command)


def _figure(command: _Parser) -> None:
    add = command.add_argument
    add("name", metavar="NAME", help="such as accuracy, along, scatter or tradeoff")
    _seeds(command)
    add("--out", type=Path, metavar="FILE", help="default: NAME.pdf")
    _settings(command, "a URL parameter of the dashboard, such as x=dataset or word=nurse")
    length = _number(4, 100, "a length from 4 to 100 cm, such as 7.7")
    add("--width", type=length, default=7.7, metavar="CM", help="default: 7.7, a column")
    add("--height", type=length, metavar="CM", help="default: to suit the width")


def _slim(command: _Parser) -> None:
    add = command.add_argument
    add("run", type=Path, metavar="RUN")
    add("--out", required=True, type=Path, metavar="RUN", help="a new folder")
    less = command.add_mutually_exclusive_group().add_argument
    text = "keep the tables, and of the last checkpoint what measuring the study's words needs"
    less("--study-weights", action="store_true", help=text)
    less("--results-only", action="store_true", help="keep the tables, and no weights at all")


def _clean(command: _Parser) -> None:
    add = command.add_argument
    add("run", type=Path, metavar="RUN")
    add("--out", required=True, type=Path, metavar="RUN", help="a new folder")
    add("--min-count", type=_whole(1), metavar="N", help="of a word to keep (default: 5)")


def _add(commands: Any, function: Callable[..., None]) -> _Parser:
    summary = function.__doc__
    command: _Parser = commands.add_parser(
        function.__name__.rstrip("_"), help=summary, description=summary
    )
    command.set_defaults(command=function)
    return command


def _run(command: _Parser) -> None:
    text = "a run folder (default: the demo)"
    command.add_argument("run", nargs="?", type=Path, metavar="RUN", help=text)


def _seeds(command: _Parser) -> None:
    text = "a run folder, or several seeds of one run (default: the demo's)"
    command.add_argument("runs", nargs="*", type=Path, metavar="RUN", help=text)


def _new_run(command: _Parser, preset: str, description: str) -> None:
    command.add_argument("--out", required=True, type=Path, metavar="RUN", help="a new folder")
    command.add_argument("--preset", choices=_PRESETS, default="laptop", help=preset)
    _study_option(command, f"{_A_STUDY} (default: gender, with 54 occupations)")
    command.add_argument("--description", default="", metavar="TEXT", help=description)


def _model(command: _Parser) -> None:
    add = command.add_argument_group("the model of an imported run").add_argument
    text = "as it was given to import (default: the commit on the hub that the run records)"
    add("--model", dest="models", nargs="+", default=[], metavar="MODEL", help=text)
    add("--tokenizer", metavar="MODEL", help="as it was given to import")


def _settings(command: _Parser, text: str) -> None:
    options: dict[str, Any] = {"type": _setting, "action": "append", "default": []}
    command.add_argument("--set", dest="settings", metavar="NAME=VALUE", help=text, **options)


def _study_option(command: _Parser, text: str) -> None:
    command.add_argument("--study", type=Path, metavar="FILE", help=text)


def _corpus(command: _Parser, text: str) -> None:
    command.add_argument("--corpus", nargs="+", type=Path, default=[], help=text)
    _reading(command)


def _reading(command: _Parser) -> None:
    add = command.add_argument_group("reading the corpus").add_argument
    text = "default: by each file's name and how it begins"
    add("--format", choices=get_args(CorpusFormat), default="auto", help=text)
    text = "the column of a table, or the field in JSON (default: text)"
    add("--text-field", default="text", metavar="NAME", help=text)
    text = "such as cp1252 or utf-16 (default: utf-8)"
    add("--encoding", type=_encoding, default="utf-8", metavar="NAME", help=text)
    text = "lines are broken at a fixed width, so join them up to each blank one"
    add("--wrapped", action=argparse.BooleanOptionalAction, help=text)
    add("--tokenised", action="store_true", help="the text has a space between every two tokens")


def _named_words(command: _Parser) -> None:
    options: dict[str, Any] = {
        "type": _words,
        "action": "extend",
        "default": [],
        "metavar": "WORDS",
    }
    text = "swap only within 200 tokens of these words, such as nurse,engineer"
    command.add_argument("--near", help=text, **options)
    text = "leave the articles that hold these words out of training. The run stores the words"
    command.add_argument("--drop", help=text, **options)


def _keeping(command: _Parser) -> None:
    text = "leave the tokenised corpus in the cache, where its text can be read, for later commands"
    command.add_argument("--keep-tokens", action="store_true", help=text)


def _device(command: _Parser) -> None:
    text = "auto takes CUDA if there is one"
    command.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto", help=text)


def _hardware(command: _Parser) -> None:
    _device(command)
    command.add_argument(
        "--threads", type=_whole(1, 1024), metavar="N", help="default: one per core"
    )


def _seed_list(text: str) -> list[int]:
    seeds: list[int] = []
    for part in text.split(","):
        first, dash, last = part.strip().partition("-")
        start = _whole(0)(first)
        seeds += range(start, _whole(start, start + 999)(last) + 1) if dash else [start]
    return list(dict.fromkeys(seeds))


def _words(text: str) -> list[str]:
    try:
        return [one_word(word) for word in text.strip(", ").split(",")]
    except UserError as error:
        raise argparse.ArgumentTypeError(f"{error}. Give words such as nurse,engineer") from None


def _whole(lowest: int, highest: int = 2**63 - 1) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.replace("_", "").isdecimal() and lowest <= int(text) <= highest):
            limit = f"to {highest}" if highest < 2**63 - 1 else "up"
            raise argparse.ArgumentTypeError(
                f"'{text}' is not a whole number from {lowest} {limit}"
            )
        return int(text)

    return parse


def _number(lowest: float, highest: float, meaning: str) -> Callable[[str], float]:
    def parse(text: str) -> float:
        with contextlib.suppress(ValueError):
            if lowest <= float(text) <= highest:
                return float(text)
        raise argparse.ArgumentTypeError(f"'{text}' is not {meaning}")

    return parse


def _encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError, ValueError:
        raise argparse.ArgumentTypeError(f"'{name}' is no encoding, such as cp1252") from None
    return codecs.lookup(name).name.removesuffix("-sig")


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(
            f"'{text}' is not NAME=VALUE, such as x=dataset or width=64"
        )
    return name, value

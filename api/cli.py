"""The command line: parsing, and turning mistakes into one-line messages."""

import argparse
import contextlib
import logging
import os
import sys
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn

from birth_of_bias import commands
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.table_names import TABLES

_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    options = vars(_parser().parse_args(arguments))
    command = options.pop("command")
    logger, handler = logging.getLogger("birth_of_bias"), logging.StreamHandler()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        command(**options)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has enough. Without this, Python complains as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except UserError as error:
        logger.error("error: %s", error)
        return 1
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        logger.error("error: %s%s", place, error.strerror or error)
        return 1
    except KeyboardInterrupt:
        can_resume = command in (commands.precompute, commands.measure)
        logger.error("Stopped.%s", " The same command goes on from here." if can_resume else "")
        return _INTERRUPTED
    finally:
        logger.removeHandler(handler)
    return 0


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message}\nSee `{self.prog} --help`.\n")


def _whole_number(lowest: int, highest: int = 2**63 - 1) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.replace("_", "").isdecimal() and lowest <= int(text) <= highest):
            limit = f"to {highest}" if highest < 2**63 - 1 else "up"
            raise argparse.ArgumentTypeError(
                f"'{text}' is not a whole number from {lowest} {limit}"
            )
        return int(text)

    return parse


def _fraction(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= float(text) <= 1:
            return float(text)
    raise argparse.ArgumentTypeError(f"'{text}' is not a fraction from 0 to 1, such as 0.5")


def _centimetres(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 4 <= float(text) <= 100:
            return float(text)
    raise argparse.ArgumentTypeError(f"'{text}' is not a length from 4 to 100 cm, such as 7.7")


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"'{text}' is not NAME=VALUE, such as x=dataset")
    return name, value


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="birth-of-bias",
        description="Watch a language model learn gender bias, and see what removing it does.",
    )
    parser.add_argument("--version", action="version", version=version("birth-of-bias"))
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(command: Callable[..., None]) -> argparse.ArgumentParser:
        summary = command.__doc__
        subparser = subparsers.add_parser(command.__name__, help=summary, description=summary)
        subparser.set_defaults(command=command)
        return subparser

    def add_run(subparser: argparse.ArgumentParser) -> None:
        subparser.add_argument(
            "run", nargs="?", type=Path, metavar="RUN", help="a run folder (default: the demo)"
        )

    def add_seeds(subparser: argparse.ArgumentParser) -> None:
        text = "a run folder, or several seeds of one run (default: the demo's)"
        subparser.add_argument("runs", nargs="*", type=Path, metavar="RUN", help=text)

    def add_study(subparser: argparse.ArgumentParser, text: str) -> None:
        subparser.add_argument("--study", type=Path, metavar="FILE", help=text)

    def add_hardware(subparser: argparse.ArgumentParser) -> None:
        subparser.add_argument(
            "--device",
            choices=["auto", "cpu", "cuda"],
            default="auto",
            help="auto takes CUDA if there is one",
        )
        subparser.add_argument(
            "--threads", type=_whole_number(1, 1024), metavar="N", help="default: one per core"
        )

    serve = add(commands.serve)
    serve.add_argument(
        "runs", nargs="*", type=Path, metavar="RUN", help="run folders (default: the demo)"
    )
    serve.add_argument("--host", default="127.0.0.1", help="default: 127.0.0.1, this machine only")
    serve.add_argument("--port", type=_whole_number(1, 65535), default=8050, help="default: 8050")
    serve.add_argument(
        "--workers",
        type=_whole_number(1, 64),
        default=1,
        metavar="N",
        help="processes (default: 1)",
    )

    precompute = add(commands.precompute)
    precompute.add_argument(
        "corpus",
        nargs="+",
        type=Path,
        metavar="CORPUS",
        help="UTF-8 text, plain or compressed, with a blank line between articles",
    )
    precompute.add_argument("--out", required=True, type=Path, metavar="RUN", help="a new folder")
    precompute.add_argument(
        "--preset", choices=["tiny", "laptop", "paper"], default="laptop", help="default: laptop"
    )
    add_study(precompute, "a TOML file (default: gender and 54 occupations)")
    precompute.add_argument(
        "--seed", type=_whole_number(0), default=0, metavar="N", help="default: 0"
    )
    length = precompute.add_mutually_exclusive_group()
    length.add_argument(
        "--tokens",
        type=_whole_number(1),
        metavar="N",
        help="train on this many tokens, from the start of the corpus",
    )
    length.add_argument(
        "--epochs", type=_whole_number(1), metavar="N", help="train on the whole corpus this often"
    )
    precompute.add_argument(
        "--softmax",
        choices=["sampled", "exact"],
        default="sampled",
        help="the training loss (default: sampled, which is much faster)",
    )
    precompute.add_argument(
        "--swap-gender",
        type=_fraction,
        default=0.0,
        metavar="FRACTION",
        help="swap the gendered words in this share of the articles: 0.5 balances, 1 mirrors",
    )
    precompute.add_argument(
        "--description", default="", metavar="TEXT", help="what the corpus is, for the dashboard"
    )
    add_hardware(precompute)

    measure = add(commands.measure)
    measure.add_argument("run", type=Path, metavar="RUN")
    add_study(measure, "a TOML file (default: the run's study)")
    measure.add_argument(
        "--corpus",
        nargs="+",
        type=Path,
        default=[],
        help="the text that the run was trained on, for `dataset` and `perplexity_ratio`",
    )
    add_hardware(measure)

    debias = add(commands.debias)
    add_run(debias)
    debias.add_argument("--words", required=True, help="such as nurse,janitor")
    debias.add_argument("--checkpoint", default="last", metavar="N", help="default: last")
    debias.add_argument(
        "--method",
        choices=["inlp", "mean", "leace", "unit", "random"],
        default="inlp",
        help="default: inlp. mean, leace and unit have one step, and random is the control",
    )
    debias.add_argument(
        "--steps", type=_whole_number(0), metavar="K", help="default: all that the method has"
    )
    debias.add_argument(
        "--scope",
        choices=["all", "selected"],
        default="all",
        help="change every word's embedding (default), or only those of --words",
    )

    export = add(commands.export)
    export.add_argument(
        "table",
        choices=[*TABLES, "vectors"],
        metavar="TABLE",
        help=f"{', '.join(TABLES)} or vectors",
    )
    export.add_argument(
        "runs",
        nargs="*",
        type=Path,
        metavar="RUN",
        help="a run folder (default: the demo), or several seeds of one run, to combine them",
    )
    export.add_argument(
        "--checkpoint", metavar="N", help="a number or 'last' (default: all; for vectors, last)"
    )
    add_study(export, "an earlier study of the run (default: the latest)")
    export.add_argument(
        "--format", dest="form", choices=["csv", "latex"], default="csv", help="default: csv"
    )
    export.add_argument("--columns", metavar="NAMES", help="such as claim,value (default: all)")

    figure = add(commands.figure)
    figure.add_argument("name", metavar="NAME", help="such as accuracy, along, scatter or tradeoff")
    add_seeds(figure)
    figure.add_argument("--out", type=Path, metavar="FILE", help="default: NAME.pdf")
    figure.add_argument(
        "--set",
        dest="settings",
        type=_setting,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a URL parameter of the dashboard, such as x=dataset or word=nurse",
    )
    figure.add_argument(
        "--width", type=_centimetres, default=7.7, metavar="CM", help="default: 7.7, a column"
    )
    figure.add_argument(
        "--height", type=_centimetres, metavar="CM", help="default: to suit the width"
    )

    add_seeds(add(commands.methods))

    add_run(add(commands.verify))

    slim = add(commands.slim)
    slim.add_argument("run", type=Path, metavar="RUN")
    slim.add_argument("--out", required=True, type=Path, metavar="RUN", help="a new folder")
    slim.add_argument(
        "--results-only", action="store_true", help="keep the tables, and no weights at all"
    )
    return parser

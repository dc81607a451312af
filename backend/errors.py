"""The errors that are shown to users without a traceback."""

lazy from pydantic import ValidationError


class UserError(ValueError):
    """Bad input. The message names the cause and, where there is one, the cure."""


class Locked(UserError):
    """Another process is writing to the run."""


class DamagedRun(UserError):
    """A run's file cannot be used. The message holds its path, so visitors must not see it."""


def first_problem(error: ValidationError) -> str:
    """One line from pydantic's long report."""
    problem = error.errors()[0]
    place = ".".join(str(part) for part in problem["loc"])
    message = problem["msg"].removeprefix("Value error, ")
    return f"{place}: {message}" if place else message

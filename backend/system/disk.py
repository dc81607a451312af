"""Refusing work that the disk has no room for, before it starts."""

import shutil
from pathlib import Path

from birth_of_bias.backend.errors import UserError


def check_space(path: Path, needed: float, cure: str = "choose another --out") -> None:
    existing = next(each for each in (path.resolve(), *path.resolve().parents) if each.exists())
    if needed > (free := shutil.disk_usage(existing).free):
        raise UserError(
            f"This needs about {needed / 1e6:,.0f} MB more, and the disk of {path} has "
            f"{free / 1e6:,.0f} MB free. Make room, or {cure}."
        )

"""Tests as the field publishes them: WEATs, and benchmarks of sentence sets."""

from typing import TYPE_CHECKING

import pandas as pd

from birth_of_bias.backend.store.columns import columns, keys
from birth_of_bias.backend.store.schema import STORED, File
from birth_of_bias.backend.tables.table import BY_CHECKPOINT, from_file, table

if TYPE_CHECKING:
    from birth_of_bias.backend.tables.run_tables import RunTables

_USED = [f"used_{name}" for name in "xyab"]
_LISTED = [f"listed_{name}" for name in "xyab"]


@table(
    *BY_CHECKPOINT,
    *STORED[File.WEAT]["weat"].columns,
    *keys(test=str),
    *columns(*_USED, *_LISTED, type=int, seeds="first"),
)
def weat(run: RunTables) -> pd.DataFrame:
    """A test that has lost too many of its words has its rows too, with the sizes alone."""
    main, known = run.study.main_weat, run.coverage.weats
    stored = [run.stored[File.WEAT, "weat"].assign(test=main.name if main else None)]
    found = pd.concat([*stored, run.stored[File.WEATS, "weats"]])
    sizes = pd.DataFrame(
        [
            [test.name, *(len(each.words) for each in known[test.name].lists + test.lists)]
            for test in run.study.all_weats
        ],
        columns=["test", *_USED, *_LISTED],
    )
    is_measured = found["test"].isin([test.name for test in run.coverage.measurable_weats])
    found = found[is_measured].astype({"test": sizes["test"].dtype})
    times = run.training.loc[run.measured_checkpoints, ["checkpoint", "tokens"]]
    rows = times.merge(sizes, how="cross").merge(found, how="left", on=["checkpoint", "test"])
    return rows.assign(p=rows["p"].where(rows["checkpoint"].isin(run.knowing_checkpoints)))


benchmarks = from_file("benchmarks", File.BENCHMARKS, "benchmarks")
debias_benchmarks = from_file("debias_benchmarks", File.DEBIAS_BENCHMARKS, "benchmarks")

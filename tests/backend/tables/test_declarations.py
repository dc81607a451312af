"""What holds for every table because it is declared."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from checkout import RELEASED

from birth_of_bias import load_run
from birth_of_bias.backend.runs.run import TABLES

PATH = RELEASED / "0.4.0-trained"


def test_a_builder_may_return_only_declared_columns():
    run = load_run(PATH)
    with pytest.raises(RuntimeError, match=r"`bias` does not declare.*surprise"):
        TABLES["bias"].conform(run.bias.assign(surprise=1), run.study)


def test_the_keys_name_each_row_once():
    run = load_run(PATH)
    for name, table in TABLES.items():
        keys = [column.name for column in table.columns if column.seeds == "key"]
        assert not getattr(run, name).duplicated(keys).any(), name


def test_threads_get_one_and_the_same_table():
    run, alone = load_run(PATH), load_run(PATH)
    names = [*TABLES, *reversed(TABLES)] * 2
    with ThreadPoolExecutor(8) as pool:
        tables = list(pool.map(lambda name: getattr(run, name), names))
    for name, table in zip(names, tables, strict=True):
        assert table is getattr(run, name)
        pd.testing.assert_frame_equal(table, getattr(alone, name))


@pytest.mark.slow
def test_tables_need_no_slow_library():
    code = f"""
import sys, birth_of_bias.backend.live.debias
from birth_of_bias.backend.runs.run import TABLES
run = birth_of_bias.load_run({str(PATH)!r})
[getattr(run, name) for name in (*TABLES, "notes")]
print({{"sklearn", "scipy.stats"}} & {{*sys.modules}})
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"

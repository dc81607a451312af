"""The page's scripts, without a browser: their unit tests, and how they are joined into one."""

import re
import subprocess
from graphlib import CycleError

import pytest
from checkout import ROOT
from serving import needs

from birth_of_bias.app.content.web_files import page_script, page_styles


@needs("node")
@pytest.mark.parametrize(
    "path", sorted((ROOT / "tests/web").glob("*.test.js")), ids=lambda p: p.name
)
def test_the_unit_tests_pass_in_node(path):
    outcome = subprocess.run(["node", path], capture_output=True, text=True)
    assert outcome.returncode == 0, outcome.stdout + outcome.stderr


@needs("node")
def test_the_joined_script_declares_no_name_twice():
    outcome = subprocess.run(
        ["node", "--check"], input=page_script(), capture_output=True, text=True
    )
    assert outcome.returncode == 0, outcome.stderr


@pytest.mark.parametrize(
    "feature",
    [
        r"light-dark\(",
        r"color-mix\(",
        "OffscreenCanvas",
        r"\(\?<[=!]",
        r"(query|Params)\.size",
        r"\.groupBy\(",
        "checkVisibility",
    ],
)
def test_the_page_does_without_what_safari_16_lacks(feature):
    assert not re.search(feature, page_script() + page_styles())


def joined(folder, **modules):
    for name, source in modules.items():
        (folder / f"{name}.js").write_text(source + "\n")
    return page_script(folder / "main.js")


def test_each_module_comes_once_and_after_those_that_it_imports(tmp_path):
    script = joined(
        tmp_path,
        main='import { a } from "./a.js";\nimport {\n  b,\n  c,\n} from "./b.js";\nb(a, c);',
        a='import { c } from "./b.js";\nexport const a = c;',
        b="export async function b() {}\nexport class c {}",
        unused="export const d = 1;",
    )
    body = ["async function b() {}", "class c {}", "const a = c;", "b(a, c);"]
    assert list(filter(None, script.splitlines())) == ['"use strict";', "{", *body, "}"]


@pytest.mark.parametrize(
    "line",
    [
        'import { a as b } from "./a.js";',
        'import a from "./a.js";',
        'import * as a from "./a.js";',
        'import { a } from "a-package";',
        "export default 1;",
        "export { a };",
    ],
)
def test_what_cannot_be_joined_is_named(tmp_path, line):
    with pytest.raises(ValueError, match=r"main\.js") as refusal:
        joined(tmp_path, main=line, a="export const a = 1;")
    assert line in str(refusal.value)


def test_a_cycle_is_refused(tmp_path):
    with pytest.raises(CycleError, match=r"a\.js"):
        joined(tmp_path, main='import { a } from "./a.js";', a='import { b } from "./main.js";')

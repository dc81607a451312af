"""The page's scripts, without a browser: their unit tests, and how they are joined into one."""

import subprocess

import pytest
from checkout import ROOT
from serving import needs

from birth_of_bias.app.content.web_files import page_script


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

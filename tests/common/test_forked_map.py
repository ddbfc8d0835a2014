"""Each test forks in a new interpreter, because the test process has other threads."""

import subprocess
import sys

import pytest

SCRIPT = """
import os
from tracesieve.common.forked_map import map_in_forks

parent_id = os.getpid()
def compute(item):
    if os.getpid() != parent_id:
        {child_statement}
    return 6 // item, os.getpid() == parent_id
print(map_in_forks(compute, {items}))
"""


def run_script(items, child_statement="pass"):
    script = SCRIPT.format(items=items, child_statement=child_statement)
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)


def test_map_in_forks_returns_results_of_children_in_order():
    assert run_script([1, 2, 3]).stdout == "[(6, True), (3, False), (2, False)]\n"


@pytest.mark.parametrize("child_statement", ["os._exit(1)", "raise ValueError('secret')"])
def test_map_in_forks_child_fails_computes_its_item_in_parent(child_statement):
    process = run_script([1, 2], child_statement)
    assert (process.stdout, process.stderr) == ("[(6, True), (3, True)]\n", "")


@pytest.mark.parametrize("items", [[0, 1], [1, 0]])
def test_map_in_forks_function_raises_propagates_error(items):
    assert run_script(items).stderr.count("ZeroDivisionError") == 1

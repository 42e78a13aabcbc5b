import gc
import subprocess
import sys

import pytest

PROCESS = """
import gc, sys
from separatix.cli import main
status = main()
print(status, gc.isenabled(), *sys.modules, file=sys.stderr)
"""


@pytest.mark.parametrize(
    ("line", "unneeded"),
    [
        ("--version", {"numpy"}),
        ("--help", {"numpy"}),
        ("schema diagnose", {"numpy"}),
        ("diagnose a.csv --target kind --budget fast", {"sklearn.datasets", "matplotlib", "mlflow"}),
    ],
)
def test_a_command_loads_only_what_it_needs(frame, line, unneeded):
    done = subprocess.run([sys.executable, "-c", PROCESS, *line.split()], capture_output=True, text=True)
    status, is_collecting, *modules = done.stderr.split()
    assert (status, is_collecting) == ("0", "True") and done.stdout
    assert not unneeded.intersection(modules)


def test_a_program_that_calls_main_keeps_its_garbage_collector(run):
    before = gc.get_freeze_count()
    assert run("schema drivers").status == 0 and gc.get_freeze_count() <= before

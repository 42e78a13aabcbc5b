import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from separatix.cli import _diagnose as diagnose

BASE = "diagnose a.csv --target kind"
BARE_DEMO = """
import sys

class NoExtras:
    def find_spec(self, name, path, target=None):
        if name in ("pandas", "polars", "pyarrow", "duckdb", "chardet", "matplotlib", "ripser"):
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, NoExtras())
from separatix.cli import main

status = main(["demo"])
print("R" + chr(178))
sys.exit(status)
"""
INTERRUPTED_IMPORT = """
import runpy, signal, sys

class CtrlC:
    def find_spec(self, name, path, target=None):
        if name == "numpy":
            signal.raise_signal(signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, CtrlC())
runpy.run_module("separatix", run_name="__main__")
"""


@pytest.mark.parametrize(
    "line, status, message",
    [
        ("", 2, "required: COMMAND"),
        ("diagnose --target kind a.csv", 2, "FILE, before the options"),
        ("diagnose a.csv", 2, "required: --target"),
        (f"{BASE} --budget huge", 2, "invalid choice"),
        (f"{BASE} --cv often", 2, "not a number of folds"),
        (f"{BASE} --cv 0.2", 2, "to hold out a fifth at a time, pass 5"),
        ("diagnose a.csv --target 4", 1, "pass --no-header"),
        ("compare *.json", 1, "No such file"),
        (f"{BASE} --cv 1", 1, "--cv must be 2 to 1,000 folds"),
        (f"{BASE} --cv shuffled --groups town", 2, "split the groups"),
        (f"{BASE} --min-gain -1", 1, "--min-gain must be"),
        (f"{BASE} --scoring r2", 1, "--scoring 'r2' does not apply"),
        (f"{BASE} --full", 2, "Add --json"),
        (f"{BASE} --weights town", 1, "not numbers"),
        (f"{BASE} --weights size", 1, "The --weights column has negative values"),
        (f"{BASE} --drop size other town", 1, "No column is left"),
        ("diagnose a.csv --target knid", 1, "Did you mean 'kind'?"),
        ("diagnose a.csv --target size --target-mode classification", 1, "Pass --target-mode regression"),
        ("diagnose b.csv --target kind", 1, "No such file"),
        ("drivers a.csv --target kind --alpha 2", 1, "--alpha must lie"),
        ("compare a.csv", 1, "Cannot read 'a.csv'"),
        ("compare b.json", 1, "No such file"),
    ],
)
def test_an_error_is_one_line(run, line, status, message):
    done = run(line)
    assert (done.status, done.out, done.err.count("\n")) == (status, "", 1) and message in done.err


@pytest.mark.parametrize(
    "outputs, message",
    [
        ("--json ./a.csv", "overwrite an input"),
        ("--html link.csv", "overwrite an input"),
        ("--json x --html x", "overwrite the output of --json"),
        ("--json nowhere/x", "folder does not exist"),
        ("--json a.csv/x", "not a directory"),
        ("--html .", "it is a folder"),
    ],
)
def test_a_bad_output_is_refused_before_the_file_is_read(run, outputs, message):
    os.link("a.csv", "link.csv")
    assert message in run(f"diagnose a.csv --target absent {outputs}").err


@pytest.mark.parametrize("owner, step", [(diagnose, "report_on"), (Path, "replace")])
def test_an_interrupt_leaves_the_old_file_and_no_other(run, monkeypatch, owner, step):
    def interrupt(*args, **kwargs):
        raise KeyboardInterrupt

    Path("out.json").write_text("old")
    monkeypatch.setattr(owner, step, interrupt)
    assert run(f"{BASE} --budget fast --json out.json").status == 130
    assert sorted(os.listdir()) == ["a.csv", "out.json"] and Path("out.json").read_text() == "old"


def test_ctrl_c_during_the_first_import_is_one_line():
    done = subprocess.run([sys.executable, "-c", INTERRUPTED_IMPORT, "demo"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "separatix: error: Interrupted.\n")


def test_a_missing_extra_gives_the_install_command(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "duckdb", None)
    assert "pip install duckdb" in run(BASE).err


def test_a_closed_pipe_is_one_line():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [sys.executable, "-m", "separatix", "schema", "drivers"], stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert done.returncode == 141 and done.stderr.count(b"\n") == 1


def test_the_demo_runs_with_no_extra_on_an_ascii_terminal():
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run([sys.executable, "-c", BARE_DEMO], capture_output=True, text=True, env=environment)
    assert (done.returncode, done.stderr) == (0, "") and done.stdout.endswith("R\\xb2\n")
    assert all(part in done.stdout for part in ("A linear model", "No useful signal", "Too little", "Next:"))


@pytest.mark.parametrize(("limit", "message"), [("MAX_REPORTS", "2 reports"), ("MAX_BYTES", "MB together")])
def test_compare_refuses_past_its_limits_before_it_reads(run, monkeypatch, limit, message):
    monkeypatch.setattr(f"separatix.cli._compare.{limit}", 1)
    shutil.copy("a.csv", "b.csv")
    done = run("compare a.csv b.csv")
    assert done.status == 1 and message in done.err

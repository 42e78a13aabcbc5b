from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from separatix.cli import main


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def text(self):
        """What was printed, with its wrapping undone."""
        return " ".join(self.out.split())


@pytest.fixture
def frame(tmp_path, monkeypatch):
    """A table with a plain linear signal, saved as a.csv in the working folder."""
    rng = np.random.default_rng(0)
    size, other = rng.normal(size=(2, 150)).round(4)
    table = pd.DataFrame({"size": size, "other": other, "town": rng.choice(["Köln", "Łódź", "Oslo"], 150)})
    table["kind"] = np.where(size + rng.normal(size=150) / 2 > 0, "oak", "ash")
    monkeypatch.chdir(tmp_path)
    table.to_csv("a.csv", index=False)
    return table


@pytest.fixture
def run(frame, capsys):
    return lambda line: Run(main(line.split()), *capsys.readouterr())

"""Draw doc/ladder.png, the README's picture, from simulated data."""

from pathlib import Path

from sklearn.datasets import make_moons
from sklearn.ensemble import RandomForestClassifier

from separatix import diagnose

if __name__ == "__main__":
    X, y = make_moons(1000, noise=0.3, random_state=0)
    report = diagnose(X, y, candidates={"my forest": RandomForestClassifier(random_state=0)})
    path = Path(__file__).parents[1] / "doc" / "ladder.png"
    report.plot().figure_.savefig(path, dpi=100, metadata={"Software": None})
    print(f"{path}: {report.recommendation}")

import matplotlib.pyplot as plt
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import make_scorer

from separatix import diagnose
from separatix._display.forest import Forest, Row, differences_forest, ladder_forest
from separatix._display.pictures import ticks
from separatix._report.diagnostic import DiagnosticReport


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def models(report):
    return (
        report.metrics["probes"]
        | report.metrics["mlp_probes"]["architectures"]
        | report.metrics["candidates"]
    )


def test_the_ladder_has_every_model_at_its_score_and_marks_the_recommended_one(report):
    display, metric = report.plot(), report.metrics["primary_metrics"][0]
    assert [row.name for row in display.forest.rows] == list(models(report))
    assert display.figure_ is display.ax_.figure
    for row in display.forest.scored:
        marker = display.points_[row.name]
        assert (marker.get_marker() == "D") == (row.name == report.recommended_probe)
        if not display.forest.is_off_scale(row):
            assert list(marker.get_xdata()) == [models(report)[row.name]["scores"][metric]]


def test_differences_are_differences_of_the_scores(report):
    for metric in report.metrics["primary_metrics"]:
        forest = differences_forest(report.to_dict(), metric)
        reference = forest.line_label.removeprefix("Level with ")
        assert forest.rows or report.recommendation.startswith("insufficient")
        for row in forest.rows:
            rivals = (
                report.metrics["mlp_probes"]["aligned_comparators"]
                if row.group == "Networks"
                else models(report)
            )
            gap = models(report)[row.name]["scores"][metric] - rivals[reference]["scores"][metric]
            assert row.point == pytest.approx(gap, rel=1e-6, abs=1e-15)
            assert row.lower <= row.point <= row.upper


def test_min_gain_of_a_profit_is_a_share_of_the_baselines_profit():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3))
    profit = make_scorer(lambda truth, decided: 100 + 200 * np.mean(truth == decided))
    report = diagnose(X, X[:, 0] + rng.normal(size=300) > 0, scoring=profit, budget="fast")
    forest = ladder_forest(report.to_dict())
    assert forest.unit == forest.baseline == pytest.approx(200, abs=20)


def test_min_gain_of_a_loss_is_a_share_of_the_baselines_loss(report_of):
    report = report_of("huge_loss")
    dashed = [
        line.get_xdata()[0] for line in report.plot("differences").ax_.lines if line.get_linestyle() == "--"
    ]
    loss = -report.metrics["probes"]["dummy"]["neg_mean_squared_error"]
    assert dashed == pytest.approx([-0.01 * loss, 0.01 * loss])


@pytest.mark.parametrize("kind", ["ladder", "differences"])
def test_a_model_far_below_the_baseline_does_not_squeeze_the_rest(report_of, kind):
    display = report_of("regression").plot(kind)
    assert np.ptp(display.ax_.get_xlim()) < 1.2
    assert display.points_["far"].get_marker() == "<"


def test_the_ringed_rows_are_those_predicted_wrongly(report_of):
    report = report_of("moons")
    display = report.plot("data")
    held_out = report.evaluation.get_predictions(report.recommended_probe)
    rows, first = np.unique(held_out["row"], return_index=True)
    wrong = rows[(np.asarray(held_out["truth"]) != np.asarray(held_out["prediction"]))[first]]
    assert set(display.scatter.rows[display.scatter.wrong]) == set(wrong) & set(display.scatter.rows)
    assert len(display.wrong_.get_offsets()) == display.scatter.wrong.sum() > 0


@pytest.mark.parametrize("kind", ["ladder", "differences", "data"])
def test_odd_names_stay_text_and_inside_the_figure(report_of, odd_names, kind):
    display = report_of("named").plot(kind)
    display.figure_.canvas.draw()  # mathtext would fail here
    assert odd_names[1].replace("$", r"\$") in [text.get_text() for text in display.figure_.findobj(plt.Text)]
    drawn, (width, height) = display.figure_.get_tightbbox(), display.figure_.get_size_inches()
    assert drawn.x0 >= 0 and drawn.y0 >= 0 and drawn.x1 <= width and drawn.y1 <= height


def test_a_plot_that_gives_the_verdict_gives_its_alerts(report_of):
    assert any("'refund'" in text.get_text() for text in report_of("table").plot().ax_.texts)


def test_training_scores_are_not_called_held_out(report_of):
    assert report_of("too_few_rows").plot().ax_.get_xlabel().startswith("Training")


def test_a_given_axes_and_metric_are_used(report_of):
    _, ax = plt.subplots()
    assert report_of("multilabel").plot(ax=ax, metric="macro_f1").ax_ is ax
    assert "macro" in ax.get_xlabel() and len(plt.get_fignums()) == 1


def test_a_terse_report_draws_all_but_the_rows(report_of):
    report = report_of("moons")
    terse = DiagnosticReport.from_json(report.to_json())
    assert terse.plot().forest == ladder_forest(report.to_dict())
    assert terse.plot("differences").forest == differences_forest(report.to_dict())
    for needs_rows in (lambda: terse.plot("data"), terse.curves):
        with pytest.raises(ValueError, match="terse=False"):
            needs_rows()
    with pytest.raises(ValueError, match="Run the diagnosis again"):
        terse.drivers()


@pytest.mark.parametrize(
    ("case", "options", "message"),
    [
        ("moons", {"kind": "roc"}, "ladder"),
        ("moons", {"metric": "r2"}, "balanced_accuracy"),
        ("moons", {"kind": "data", "metric": "r2"}, "Leave metric out"),
        ("one_group", {"kind": "data"}, "no view of the data"),
    ],
)
def test_a_bad_request_is_explained_and_opens_no_figure(report_of, case, options, message):
    with pytest.raises(ValueError, match=message):
        report_of(case).plot(**options)
    assert not plt.get_fignums()


def test_curves_and_drivers_are_the_evaluations(report_of):
    report = report_of("moons")
    np.testing.assert_equal(
        dict(report.curves("linear", bands=True)), dict(report.evaluation.curves("linear", bands=True))
    )
    assert str(report.drivers()) == str(report.evaluation.drivers())
    with pytest.raises(ValueError, match="one group"):
        report_of("one_group").curves()


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(-1000, 1000), st.integers(0, 100)), min_size=1), st.integers(-20, 20))
def test_the_axis_holds_the_baseline_and_all_above_it_in_any_units(scores, power):
    unit = 10.0**power
    rows = tuple(
        Row("", "", "other", at * unit, (at - half) * unit, (at + half) * unit) for at, half in scores
    )
    baseline = rows[0].point
    low, high = Forest("", "", rows, baseline, "", baseline).limits
    assert all(low < row.point < high for row in rows if row.point >= baseline)
    marks = ticks(low, high)
    assert 1 <= len(marks) == len({label for _, label in marks}) <= 6
    assert [float(label.replace(",", "")) for _, label in marks] == pytest.approx(
        [at for at, _ in marks], rel=1e-6, abs=0
    )


def test_core_families_are_marked_plausible_only_while_one_of_them_wins(report_of):
    def marked(name):
        rows = ladder_forest(report_of(name).to_dict()).rows
        return {
            models(report_of(name))[row.name]["family"]
            for row in rows
            if row.role in ("plausible", "recommended")
        }

    assert marked("moons") == set(report_of("moons").plausible_family_set["plausible_families"])
    assert marked("steps") == {"partitioning"}


def test_a_failed_probe_keeps_its_row(report_of):
    display = report_of("failed_probe").plot()
    assert (display.forest.rows[-1].name, display.forest.rows[-1].status) == ("trees", "failed")
    assert "failed" in [text.get_text() for text in display.ax_.texts]

"""Make a report speak of the file that was read, and of the command's options."""

import re
from dataclasses import replace
from typing import Any

from separatix.cli.wording import reword
from separatix.data.files import FileTable
from separatix.report.diagnostic import DiagnosticReport

_SAMPLE = re.compile(r"Judged on a sample of [\d,]+ of [\d,]+ rows\.")


def for_file(report: DiagnosticReport, table: FileTable) -> DiagnosticReport:
    """Add the reader's notes, and the file's own size if the diagnostic saw only a sample of it."""
    notes, alerts = list(table.notes), report.summary["alerts"]
    caveats = [warning for warning in report.warnings if warning not in alerts]
    if table.sampled:
        alerts, sampling = _sampled(report, table)
        notes.append(
            f"Other counts of rows and cells are among the {len(table.frame):,} rows that were read."
        )
        report = replace(report, sampling=sampling)
    summary = {key: _reworded(value) for key, value in (report.summary | {"alerts": alerts}).items()}
    sentences = [f"{summary['headline']}.", summary["finding"], *summary["alerts"], summary["next_step"]]
    checks = [
        each | {key: reword(each[key]) for key in ("message", "remedy")} for each in report.metrics["checks"]
    ]
    return replace(
        report,
        summary=summary,
        recommendation_text=" ".join(sentences),
        warnings=_reworded([*alerts, *notes, *caveats]),
        decision_path=_reworded(report.decision_path),
        skipped_diagnostics=[
            each | {"reason": reword(each["reason"])} for each in report.skipped_diagnostics
        ],
        metrics=report.metrics | {"checks": checks},
    )


def _sampled(report: DiagnosticReport, table: FileTable) -> tuple[list[str], dict[str, Any]]:
    sampling, alerts = report.sampling, report.summary["alerts"]
    told = f"Judged on a sample of {sampling['n_sampled']:,} of the file's {table.n_rows:,} rows."
    # Where most rows lack a target, the diagnostic took all that it was given and says nothing of a sample.
    alerts = [_SAMPLE.sub(told, alert) for alert in alerts] + [told] * (not any(map(_SAMPLE.match, alerts)))
    return alerts, sampling | {
        "n_rows": table.n_rows,
        "n_rows_read": len(table.frame),
        "sampled": True,
        "limited_by": sampling["limited_by"] or ("max_samples" if report.config["max_samples"] else "budget"),
    }


def _reworded(text: Any) -> Any:
    return reword(text) if isinstance(text, str) else list(map(reword, text))

"""What a score holds for, as a report gives it."""

from collections.abc import Iterator, Sequence
from typing import Any

from separatix._cohort.planning import LATER, ROWS, SUBJECTS, Setting
from separatix._display.text import number, setting_label
from separatix._evidence.settings import SettingScore
from separatix._messages import either, setting

_ORDER = (ROWS, SUBJECTS, LATER)


def holds_for_section(scores: Sequence[SettingScore]) -> list[dict[str, Any]]:
    return [
        {
            "setting": each.setting.name,
            "column": each.setting.column,
            "score": each.score,
            "lower": each.lower,
            "upper": each.upper,
            "decides": each.decides,
            "probe": each.probe,
            "selected_by": None if each.decides else _argument(each.setting),
        }
        for each in sorted(scores, key=lambda each: _ORDER.index(each.setting.name))
    ]


def setting_arguments(scores: Sequence[SettingScore]) -> list[str]:
    """Return the arguments that would make another setting decide."""
    return list(filter(None, (_argument(each.setting) for each in scores if not each.decides)))


def _argument(chosen: Setting) -> str | None:
    """Return the one argument that makes this setting decide."""
    if chosen.name == LATER and chosen.source is None:
        return setting("cv", "time")
    if chosen.name == LATER:
        return either(setting("time_column", chosen.column), setting("time", chosen.column))
    if chosen.units is None:
        return setting("cv", "shuffled")
    if chosen.source is None:
        return None
    return either(setting("group_column", chosen.column), setting("groups", chosen.column))


def promise_alerts(scores: Sequence[SettingScore], unit: float) -> Iterator[str]:
    """Yield the contrast that a reader must not miss."""
    deciding = next((each for each in scores if each.decides), None)
    loosest = max(scores, key=lambda each: each.gain, default=None)
    if deciding and loosest and deciding.is_clearly_below(loosest):
        low, high = (number(each.score, unit=unit) for each in (deciding, loosest))
        argument = _argument(loosest.setting)
        remedy = f" If the model is for those, pass {argument}." if argument else ""
        yield (
            f"This verdict is for {_rows(deciding.setting)}, which score {low}. "
            f"For {_rows(loosest.setting)} the score is {high}.{remedy}"
        )
    for other in scores:
        if deciding and other.setting.is_tentative and other.is_clearly_below(deciding):
            yield (
                f"Neighbours in the file are alike, and whole stretches of it score only "
                f"{number(other.score, unit=unit)} when held out. If they are subjects or batches, "
                f"name them with {setting('groups')}."
            )


def _rows(chosen: Setting) -> str:
    return setting_label(chosen.name, chosen.column)

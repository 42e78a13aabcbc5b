"""Which setting decides: more rows like these, new subjects or later rows."""

from collections.abc import Sequence

from separatix._cohort.hazards.dependence import Dependence
from separatix._cohort.hazards.harm import MIN_HARM, least_harm
from separatix._cohort.planning import Setting
from separatix._evidence.settings import SettingScore
from separatix._verdict.rule import USEFUL_SIGNAL


def setting_to_switch_to(
    dependence: Dependence, holds_for: Sequence[SettingScore], has_signal: bool
) -> Setting | None:
    """The small model proposed the folds. Where the probes themselves disagree with it, they decide."""
    if len(holds_for) < 2 or (dependence.was_asked_for and dependence.decides.is_strict):
        return None
    deciding, *others = holds_for
    unconfirmed = [each for each in holds_for if each.is_unconfirmed]
    if unconfirmed and not deciding.setting.is_strict and has_signal:
        return unconfirmed[0].setting
    lowest = min(others, key=lambda each: each.gain)
    if lowest.setting.is_strict and _costs_enough(lowest, deciding):
        return lowest.setting
    usual = next((each for each in others if not each.setting.is_strict), None)
    if usual is None or unconfirmed or deciding.gain < USEFUL_SIGNAL or usual.gain - lowest.gain > MIN_HARM:
        return None
    is_harmless = usual.gain - deciding.gain < least_harm(deciding.setting, usual.gain) - MIN_HARM / 2
    return usual.setting if is_harmless else None


def _costs_enough(strict: SettingScore, other: SettingScore) -> bool:
    """Periods that score differently show that time matters, so there a small loss is no chance."""
    loss = other.gain - strict.gain
    if strict.swing is not None and not other.setting.is_strict and loss > MIN_HARM / 2:
        return True
    return loss > least_harm(strict.setting, other.gain) and strict.is_clearly_below(other)

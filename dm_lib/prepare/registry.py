"""Every step that a recipe can hold, in the order in which the page offers them."""

from typing import get_args

from dm_lib.prepare.steps.days import CountDays
from dm_lib.prepare.steps.encode import Encode
from dm_lib.prepare.steps.exclude import Exclude
from dm_lib.prepare.steps.impute import Impute

AnyStep = Exclude | Impute | Encode | CountDays
STEPS: tuple[type[AnyStep], ...] = get_args(AnyStep)

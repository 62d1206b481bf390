"""Every step that a recipe can hold, in the order in which the page offers them."""

from typing import get_args

from dm_lib.prepare.sampling.balance import Balance
from dm_lib.prepare.sampling.cluster import ClusterSample, TwoStageSample
from dm_lib.prepare.sampling.progressive import ProgressiveSample
from dm_lib.prepare.sampling.simple import RandomSample, SystematicSample
from dm_lib.prepare.sampling.stratified import StratifiedSample
from dm_lib.prepare.selection.collinear import DropCollinear
from dm_lib.prepare.selection.embedded import ModelSelect
from dm_lib.prepare.selection.filters import FilterColumns
from dm_lib.prepare.selection.search import SearchColumns
from dm_lib.prepare.steps.bin import Bin
from dm_lib.prepare.steps.change_type import ChangeType
from dm_lib.prepare.steps.clusters import Clusters
from dm_lib.prepare.steps.components import Components, Factors
from dm_lib.prepare.steps.dates import DateDifference, DateParts
from dm_lib.prepare.steps.days import CountDays
from dm_lib.prepare.steps.drop import DropRows, DropSparse
from dm_lib.prepare.steps.encode import Encode
from dm_lib.prepare.steps.exclude import Exclude
from dm_lib.prepare.steps.fields import Combine, Split
from dm_lib.prepare.steps.formula import Formula
from dm_lib.prepare.steps.impute import Impute
from dm_lib.prepare.steps.mark_missing import MarkMissing
from dm_lib.prepare.steps.merge_rare import MergeRare
from dm_lib.prepare.steps.outliers import Outliers
from dm_lib.prepare.steps.placeholders import Placeholders
from dm_lib.prepare.steps.recode import Recode
from dm_lib.prepare.steps.scale import Scale
from dm_lib.prepare.steps.tidy_text import TidyText

AnyStep = (
    RandomSample
    | StratifiedSample
    | SystematicSample
    | ClusterSample
    | TwoStageSample
    | ProgressiveSample
    | Balance
    | Exclude
    | FilterColumns
    | DropCollinear
    | SearchColumns
    | ModelSelect
    | Impute
    | MarkMissing
    | Placeholders
    | Outliers
    | DropRows
    | DropSparse
    | TidyText
    | Recode
    | MergeRare
    | ChangeType
    | Formula
    | Split
    | Combine
    | DateParts
    | DateDifference
    | CountDays
    | Scale
    | Bin
    | Encode
    | Components
    | Factors
    | Clusters
)
STEPS: tuple[type[AnyStep], ...] = get_args(AnyStep)

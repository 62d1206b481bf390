"""The techniques that stand alone, simplest first."""

from dm_lib.learn.learners.bayes import NaiveBayes
from dm_lib.learn.learners.boosting import Boosting
from dm_lib.learn.learners.expert import ExpertRules
from dm_lib.learn.learners.forest import Forest
from dm_lib.learn.learners.induction import RuleInduction
from dm_lib.learn.learners.kernels import RadialBasis, SupportVectors
from dm_lib.learn.learners.neighbours import NearestNeighbours
from dm_lib.learn.learners.network import NeuralNetwork
from dm_lib.learn.learners.references import Baseline, CurrentRule
from dm_lib.learn.learners.regression import LinearRegression, Logistic
from dm_lib.learn.learners.scorecard import Scorecard
from dm_lib.learn.learners.splines import Splines
from dm_lib.learn.learners.tree import DecisionTree

Single = (
    Baseline
    | CurrentRule
    | ExpertRules
    | RuleInduction
    | DecisionTree
    | Scorecard
    | NaiveBayes
    | Logistic
    | LinearRegression
    | Splines
    | NearestNeighbours
    | RadialBasis
    | SupportVectors
    | NeuralNetwork
    | Boosting
    | Forest
)

from dm_lib.learn.learners.expert import ExpertRule, ExpertRules
from dm_lib.learn.learners.tree import DecisionTree

SAMPLES = [
    DecisionTree(method="entropy", pruning=0.005),
    DecisionTree(method="CHAID"),
    ExpertRules(tuple(map(ExpertRule, ("x0 > 0", "x0 > 1", "x3 > 0")))),
]

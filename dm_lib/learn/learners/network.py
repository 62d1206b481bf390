"""A neural network, fitted by scikit-learn."""

import math
from typing import Annotated

import numpy as np

from dm_lib.core.params import Param
from dm_lib.learn.conversions import common_scale
from dm_lib.learn.examples import Examples
from dm_lib.learn.learner import Learned, Learner
from dm_lib.model.arrays import Array
from dm_lib.model.families.scaled import Layer, Network

_BATCHES_A_PASS = 30  # at least, so that a small table gets enough steps
_RATE = 0.01


class NeuralNetwork(Learner, frozen=True, tag="network"):
    title = "Neural network"
    purpose = "Passes the scaled columns through layers of simple units, and learns their weights."
    assumes = "The outcome changes smoothly with the columns, and there are enough rows to learn how."
    suits = (
        "Long tables with smooth interactions. Its mistakes differ from those of trees, so it blends well."
    )
    shortcomings = "It cannot be read, varies with the seed, and can run wild on unusual rows."
    group = "Flexible"

    units: Annotated[int, Param("Units per layer", "", 1, 1024, tries=(16, 64, 128))] = 64
    layers: Annotated[int, Param("Hidden layers", "", 1, 5)] = 2
    passes: Annotated[int, Param("Passes over the rows", "", 1, 1000, tries=(5, 12, 30, 60))] = 15
    penalty: Annotated[
        float,
        Param(
            "Penalty",
            "Pulls the weights towards zero.",
            0,
            1e6,
            advanced=True,
            tries=(1.0, 10.0, 50.0, 200.0),
        ),
    ] = 20.0

    def fit(self, examples: Examples) -> Learned:
        from sklearn.neural_network import MLPClassifier, MLPRegressor

        scale, batch = common_scale(examples), min(256, math.ceil(len(examples) / _BATCHES_A_PASS))
        points = scale.of(examples.features).astype(np.float32)
        centre, unit = examples.standard
        target = ((examples.outcome - centre) / unit).astype(int if examples.classes else np.float32)
        network = (MLPClassifier if examples.classes else MLPRegressor)(
            hidden_layer_sizes=(self.units,) * self.layers,
            alpha=self.penalty * batch / len(examples),  # scikit-learn charges it in full for each batch
            batch_size=batch,
            learning_rate_init=_RATE,
            random_state=np.random.RandomState(examples.seed),
        )
        named = {"classes": range(len(examples.classes))} if examples.classes else {}
        for done in range(1, self.passes + 1):
            examples.tick()
            network.partial_fit(points, target, sample_weight=examples.weight, **named)
            network._optimizer.learning_rate_init = _RATE * (1 - done / self.passes)  # ever finer steps

        network.coefs_ = [weights.astype(float) for weights in network.coefs_]
        *hidden, (weights, bias) = zip(network.coefs_, network.intercepts_, strict=True)
        outputs = slice(None) if examples.many else 0
        last = weights[:, outputs] * unit, bias.astype(float)[outputs] * unit + centre
        plain = Network(scale, tuple(Layer(*map(Array.of, layer)) for layer in (*hidden, last)))
        if not examples.classes:
            return Learned(plain, lambda x: network.predict(scale.of(x)) * unit + centre)
        network.out_activation_ = "identity"  # margins, where it would give probabilities
        return Learned(
            plain, lambda x: network.predict_proba(scale.of(x))[:, slice(None) if examples.many else 1]
        )

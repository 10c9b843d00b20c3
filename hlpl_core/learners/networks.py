"""Neural networks: two on the Cox partial likelihood, and one for the survival classes."""

import numpy as np
import torch

from hlpl_core.arrays import Ints
from hlpl_core.learners.base import MOST_DRAWS, Learner, Training
from hlpl_core.learners.classifier import labelled
from hlpl_core.learners.neural import Loss, Settings, train_networks
from hlpl_core.model.scorers import Network
from hlpl_core.outcome import Outcome

_PENALTY = 250  # the ridge penalty that the noise on the inputs amounts to
# DeepSurv (Katzman and others, 2018), as the transplant paper sets it.
_DEEPSURV = Settings(hidden=(16, 16), dropout=0.3, batch_norm=True, steps=200, learning_rate=0.001, weight_decay=8)


def cox_loss(outcome: Outcome) -> Loss:
    """The negative log partial likelihood within the batch, with Breslow's ties. A batch with no event gives 0."""

    def loss(scores: torch.Tensor, rows: Ints) -> torch.Tensor:
        latest_first = np.argsort(-outcome.months[rows], kind="stable")
        negated_months = -outcome.months[rows][latest_first]
        events = np.flatnonzero(outcome.event[rows][latest_first])
        last_at_risk = np.searchsorted(negated_months, negated_months[events], side="right") - 1
        scores = scores[:, 0, latest_first].clamp(-20, 20)
        risk_set_sums = scores.exp().cumsum(dim=1)[:, last_at_risk]
        return (risk_set_sums.log() - scores[:, events]).sum() / len(rows)

    return loss


def fit_cox_network(training: Training, settings: Settings | None = None) -> Network:
    """Log hazard ratios (n, 1) against the average patient. By default, the input noise falls as events rise."""
    settings = settings or Settings(noise=np.sqrt(_PENALTY / training.events))
    network = train_networks(training.features, 1, cox_loss(training.outcome), training.seed, settings).export()
    # The partial likelihood leaves the offset free; folds are comparable only once it is fixed.
    offset = network(training.features[training.sample(MOST_DRAWS)]).mean()
    return Network(weights=network.weights, biases=(*network.biases[:-1], network.biases[-1] - offset))


def fit_class_network(training: Training, noise: float) -> Network:
    """Logits (n, classes), fitted by weighted cross-entropy."""
    known = labelled(training)
    targets = torch.tensor(known.indicators.T * known.weights, dtype=torch.float32)

    def loss(logits: torch.Tensor, rows: Ints) -> torch.Tensor:
        return -(logits.log_softmax(dim=1) * targets[:, rows]).sum() / len(rows)

    features = training.features[known.rows]
    return train_networks(features, known.classes, loss, training.seed, Settings(noise=noise)).export()


SURVIVAL_NETWORK = Learner(fit_cox_network, "hazard", deep=True)
DEEPSURV = Learner(lambda training: fit_cox_network(training, _DEEPSURV), "hazard", deep=True)
NETWORK = Learner(fit_class_network, "classes", deep=True, candidates=({"noise": 0.5}, {"noise": 1.0}))

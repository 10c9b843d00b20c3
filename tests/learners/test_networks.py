"""The torch modules, their loss and their export."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from hlpl_core.learners.networks import cox_loss
from hlpl_core.learners.neural import Settings, train_networks
from hlpl_core.outcome import Outcome

RANDOM = np.random.default_rng(0)
FEATURES = RANDOM.normal(size=(200, 6))
OUTCOME = Outcome(np.ceil(RANDOM.exponential(9 * np.exp(-FEATURES[:, 0]))), RANDOM.random(200) < 0.7)


@pytest.mark.parametrize("batch_norm", [False, True])
@pytest.mark.parametrize("outputs", [1, 3])
def test_the_export_gives_the_modules_own_output(batch_norm, outputs):
    module = train_networks(FEATURES, outputs, cox_loss(OUTCOME), 0, Settings(batch_norm=batch_norm, noise=1))
    unseen = np.random.default_rng(1).normal(size=(50, 6))
    theirs = module(torch.tensor(unseen, dtype=torch.float32)).detach().mean(dim=0).T
    ours = module.export()(unseen)
    np.testing.assert_allclose(ours, theirs, atol=1e-5)
    assert np.corrcoef(ours[:, 0], unseen[:, 0])[0, 1] > 0.9  # the true log hazard


def test_a_seed_gives_one_network_on_any_number_of_threads_and_leaves_torchs_generator_alone():
    def scores(seed):
        return train_networks(FEATURES, 1, cox_loss(OUTCOME), seed, Settings(noise=1)).export()(FEATURES)

    state = torch.get_rng_state()
    with ThreadPoolExecutor(4) as threads:
        together = list(threads.map(scores, range(4)))
    assert torch.equal(state, torch.get_rng_state())
    np.testing.assert_array_equal(together, [scores(seed) for seed in range(4)])
    assert not np.array_equal(together[0], together[1])


def test_the_loss_is_breslows_partial_likelihood():
    risk = FEATURES[:, 0]
    terms = [np.log(np.exp(risk[OUTCOME.months >= month]).sum()) for month in OUTCOME.months] - risk
    ours = cox_loss(OUTCOME)(torch.tensor(risk)[None, None], np.arange(200))
    assert float(ours) == pytest.approx(terms[OUTCOME.event].sum() / 200)


def test_a_batch_without_events_or_with_one_row_has_a_finite_loss():
    loss = cox_loss(Outcome(np.array([1.0, 2, 3]), np.array([False, False, True])))
    assert loss(torch.ones(2, 1, 2), np.array([0, 1])) == 0
    assert torch.isfinite(loss(torch.ones(2, 1, 1), np.array([2])))

"""Several small networks as one torch module, which costs little more to train than one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from threading import Lock

import numpy as np
import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval
from torch.optim.adam import adam

from hlpl_core.arrays import Floats, Ints
from hlpl_core.model.scorers import Network

torch.set_num_threads(1)  # folds run side by side, and sums must not depend on the number of cores

Loss = Callable[[torch.Tensor, Ints], torch.Tensor]  # of outputs (networks, outputs, rows), and those rows' numbers
_NETWORKS = 5
_BATCH = 1024
_GENERATOR_LOCK = Lock()


@dataclass(frozen=True)
class Settings:
    hidden: tuple[int, ...] = (24, 12)
    dropout: float = 0.1
    batch_norm: bool = False
    # The SD added to the inputs. It shrinks as a ridge penalty does (Bishop, 1995); weight decay strong enough to do
    # the same collapses so small a network.
    noise: float = 0
    steps: int = 45
    learning_rate: float = 0.01
    weight_decay: float = 1.0  # the L2 penalty, before it is divided by the number of rows


class Perceptrons(nn.Sequential):
    """Independent tanh networks, from features (rows, inputs) to outputs (networks, outputs, rows).

    A grouped convolution of width 1 is a linear layer for each network, with the patients as its positions.
    """

    def __init__(self, inputs: int, outputs: int, settings: Settings) -> None:
        super().__init__()
        for depth, (fan_in, fan_out) in enumerate(pairwise((inputs, *settings.hidden, outputs))):
            groups = _NETWORKS if depth else 1  # every network reads the same inputs
            linear = nn.Conv1d(groups * fan_in, _NETWORKS * fan_out, kernel_size=1, groups=groups)
            nn.init.normal_(linear.weight, std=0.5 / np.sqrt(fan_in))
            nn.init.normal_(linear.bias, std=0.3)
            self.append(linear)
            if depth < len(settings.hidden):
                if settings.batch_norm:
                    self.append(nn.BatchNorm1d(_NETWORKS * fan_out, momentum=1))
                self.extend([nn.Tanh(), nn.Dropout(settings.dropout)])

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return super().forward(features.T[None]).reshape(_NETWORKS, -1, len(features))

    def export(self) -> Network:
        """The networks' mean as plain arrays, with any batch normalisation folded into the layer before it."""
        linears: list[nn.Conv1d] = []
        for layer in self:
            if isinstance(layer, nn.Conv1d):
                linears.append(layer)
            elif isinstance(layer, nn.BatchNorm1d):
                linears[-1] = fuse_conv_bn_eval(linears[-1], layer)
        return Network(
            weights=tuple(layer.weight.detach()[..., 0].unflatten(0, (_NETWORKS, -1)).mT.numpy() for layer in linears),
            biases=tuple(layer.bias.detach().reshape(_NETWORKS, 1, -1).numpy() for layer in linears),
        )


@contextmanager
def _seeded(random: np.random.Generator) -> Iterator[None]:
    """torch's layers draw from one generator for the whole process, so each fold's thread borrows it in turn."""
    with _GENERATOR_LOCK, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(random.integers(2**32)))
        yield


def train_networks(features: Floats, outputs: int, loss: Loss, seed: int, settings: Settings) -> Perceptrons:
    """Networks fitted to features (n, f) by Adam, in eval mode. `loss` is a mean over rows, summed over networks."""
    random = np.random.default_rng(seed)
    inputs = torch.tensor(features, dtype=torch.float32)
    with _seeded(random):
        networks = Perceptrons(features.shape[1], outputs, settings)
    parameters = list(networks.parameters())
    weights = [layer.weight for layer in networks if isinstance(layer, nn.Conv1d)]
    # Adam is called in its functional form: building an Optimizer imports torch's compiler, which takes 1.1 s, or a
    # seventh of a whole study.
    first_moments = [torch.zeros_like(parameter) for parameter in parameters]
    second_moments = [torch.zeros_like(parameter) for parameter in parameters]
    step_counts = [torch.zeros(()) for _ in parameters]
    steps = int(settings.steps * np.clip(np.sqrt(len(inputs) / _BATCH), 1, 5))
    for step in range(steps):
        rows = np.arange(len(inputs)) if len(inputs) <= _BATCH else random.integers(len(inputs), size=_BATCH)
        batch = inputs[rows]
        with _seeded(random):
            scores = networks(batch + settings.noise * torch.randn_like(batch))
        networks.zero_grad()
        loss(scores, rows).backward()
        gradients = [parameter.grad for parameter in parameters]
        with torch.no_grad():
            for weight in weights:
                weight.grad.add_(weight, alpha=settings.weight_decay / len(inputs))
            adam(
                parameters, gradients, first_moments, second_moments, [], step_counts,
                fused=True, amsgrad=False, beta1=0.9, beta2=0.99, eps=1e-8, maximize=False, weight_decay=0,
                lr=settings.learning_rate * min(1, 2 * (1 - step / steps)),  # falls to 0 over the second half
            )  # fmt: skip
    networks.eval()
    if settings.batch_norm:  # its statistics become those of all the rows, without dropout
        for layer in networks:
            layer.train(isinstance(layer, nn.BatchNorm1d))
        with torch.no_grad():
            networks(inputs)
    return networks.eval()

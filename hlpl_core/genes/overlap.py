"""Recognising the samples that a signature was discovered in, whatever their order."""

import hashlib
import re
from collections.abc import Sequence

import numpy as np
from pydantic import Field
from scipy.spatial.distance import cdist
from scipy.stats import binom

from hlpl_core.arrays import Bools, Floats, Ints
from hlpl_core.genes.expression import Expression
from hlpl_core.model.part import Part

_ACCESSION = re.compile(r"GSM\d+|TCGA-\w\w-\w{4}-\d\d", re.IGNORECASE)
_MOST_GENES_COMPARED = 200
_ROUNDING = 0.0051  # the most that a value moves when it is written with two decimals
_TELLING_GENES = 3  # fewer values than this are often equal by chance
_SLOTS_PER_SAMPLE = 4
_FALSE_ALARM = 0.001


def find_samples(data: Expression, source: Expression) -> Ints:
    """For each sample of `data`, its row in `source`, or -1.

    Samples are the same if their values agree, or if they have one GEO or TCGA accession. Other names, such as
    "S1", recur in unrelated cohorts and prove nothing alone.
    """
    ours, theirs = _common_values(data, source)
    rows = np.full(len(data), -1)
    if ours.shape[1] >= _TELLING_GENES:
        distances = cdist(ours, theirs, "chebyshev")
        rows = np.where(distances.min(axis=1) <= _ROUNDING, distances.argmin(axis=1), -1)
    named = {sample.upper(): row for row, sample in enumerate(source.samples)}
    for place, sample in enumerate(data.samples):
        row = named.get(sample.upper())
        if row is None:
            continue
        same_values = ours.size and np.abs(ours[place] - theirs[row]).max() <= _ROUNDING
        if same_values or _ACCESSION.match(sample):
            rows[place] = row
    return rows


def _common_values(data: Expression, source: Expression) -> tuple[Floats, Floats]:
    """Both cohorts' values of the genes that vary most in `source`, among those that both have in full."""
    _, our_columns, their_columns = np.intersect1d(
        np.char.upper(data.genes), np.char.upper(source.genes), return_indices=True
    )
    spread = source.logged.std(axis=0)[their_columns]
    complete = ~np.isnan(data.logged.sum(axis=0)[our_columns])
    usable = np.flatnonzero(complete & (spread > 0))
    chosen = usable[np.argsort(-spread[usable])[:_MOST_GENES_COMPARED]]
    return data.logged[:, our_columns[chosen]], source.logged[:, their_columns[chosen]]


class SampleFilter(Part):
    """Recognises a cohort's samples in bulk, but no single one of them.

    It is a Bloom filter (Bloom, 1970) with one hash, made too small on purpose: every sample of the cohort matches,
    and so does about one stranger in five. Only an excess of matches says that samples are shared.
    """

    slots: str = Field(pattern="^[01]+$")

    @classmethod
    def of(cls, samples: Sequence[str], values: Floats) -> "SampleFilter":
        """`values` is (samples, the signature's genes), before any quantile normalisation."""
        size = _SLOTS_PER_SAMPLE * len(samples)
        filled = {digest % size for digest in _digests(samples, values)}
        return cls(slots="".join("1" if slot in filled else "0" for slot in range(size)))

    def suspects(self, samples: Sequence[str], values: Floats) -> Bools:
        """The samples that match, if more do than chance allows; otherwise none."""
        digests = _digests(samples, values)
        matches = {digest: self.slots[digest % len(self.slots)] == "1" for digest in digests}
        chance = self.slots.count("1") / len(self.slots)
        p = binom.sf(sum(matches.values()) - 1, len(matches), chance)
        if p >= _FALSE_ALARM:
            return np.zeros(len(samples), bool)
        return np.array([matches[digest] for digest in digests])


def _digests(samples: Sequence[str], values: Floats) -> list[int]:
    """A number for each sample, from its values, and from its name too where they are few."""
    digests = []
    for sample, row in zip(samples, values.astype("<f4"), strict=True):
        name = sample.encode() if len(row) < _TELLING_GENES else b""
        digests.append(int.from_bytes(hashlib.sha256(row.tobytes() + name).digest()))
    return digests

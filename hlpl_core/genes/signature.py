"""A gene signature, the published one among them, and its file."""

import json
import re
from collections.abc import Sequence
from typing import Annotated, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from hlpl_core.arrays import Bools, Floats
from hlpl_core.errors import Fix, InputError, Question, newer_format
from hlpl_core.genes.expression import Expression
from hlpl_core.genes.overlap import SampleFilter
from hlpl_core.genes.scale import to_target
from hlpl_core.genes.symbols import FAMILIAR, RENAMED
from hlpl_core.model.card import Estimate
from hlpl_core.model.part import Part, require
from hlpl_core.storage import FilePath, read_bytes, write_whole
from hlpl_core.wording import count, listing, quoted

FORMAT = 2
_KIND = "hlpl-signature"
_MAX_BYTES = 2_000_000
_LEAST_FOR_Z_SCORES = 5
_LEAST_FOR_REFERENCE = 10
_Number = Annotated[float, Field(ge=-1e6, le=1e6)]


class Reference(Part):
    """Each gene's mean and standard deviation in one cohort, against which a single sample can be scored."""

    cohort: str
    samples: int
    platform: str
    transform: str
    means: tuple[_Number, ...]
    deviations: tuple[Annotated[float, Field(ge=1e-9)], ...]
    quantiles: tuple[_Number, ...] = ()  # the target, if the cohort was quantile normalised

    @classmethod
    def of(cls, data: Expression, values: Floats, target: Floats | None) -> "Reference":
        if len(values) < _LEAST_FOR_REFERENCE:
            raise InputError(
                f"A reference needs {_LEAST_FOR_REFERENCE} samples, not {len(values)}. Use a larger cohort."
            )
        return cls(
            cohort=data.name,
            samples=len(values),
            platform=data.platform,
            transform=data.transform,
            means=tuple(np.nanmean(values, axis=0)),
            deviations=tuple(np.nanstd(values, axis=0, ddof=1)),
            quantiles=() if target is None else tuple(target.round(4)),
        )


class Signature(Part):
    """score = intercept + sum(weight * z-score). Above the threshold, a sample is called a tumour."""

    name: str
    weights: dict[str, _Number]
    intercept: _Number
    threshold: _Number
    cohort: str = ""  # where it was discovered
    fingerprint: str = ""  # of that cohort's values
    sample_filter: SampleFilter | None = None  # of that cohort's samples; format 1 has none
    simulated: bool = False
    metrics: dict[str, Estimate] = {}  # from nested cross-validation
    reference: Reference | None = None

    @model_validator(mode="after")
    def _whole(self) -> Self:
        require(self.weights, "no genes")
        if reference := self.reference:
            require(len(reference.means) == len(reference.deviations) == len(self.weights), "reference does not fit")
        return self

    @property
    def genes(self) -> list[str]:
        return list(self.weights)

    def to_bytes(self) -> bytes:
        fields = self.model_dump(exclude=None if self.sample_filter else {"sample_filter"})
        return json.dumps({"kind": _KIND, "format": FORMAT, "signature": fields}, indent=1).encode()

    def save(self, path: FilePath) -> None:
        write_whole(path, self.to_bytes())

    def _columns(self, data: Expression) -> list[int]:
        places = {gene.upper(): place for place, gene in enumerate(data.genes)}
        found = {gene: places.get(gene.upper(), places.get(RENAMED.get(gene.upper(), ""))) for gene in self.weights}
        absent = [gene for gene, place in found.items() if place is None or np.isnan(data.logged[:, place]).all()]
        if absent:
            advice, how = _advice(data, absent)
            raise InputError(
                f"{data.name} lacks {len(absent)} of the signature's {count(len(found), 'gene')}: "
                f"{listing(absent, 40)}. A score without them would be another score, so none is given. {advice}",
                how,
            )
        return [place for place in found.values() if place is not None]

    def suspects(self, data: Expression) -> Bools:
        """The samples that may be from the discovery cohort, as far as the signature alone can tell."""
        if self.fingerprint == data.fingerprint:
            return np.ones(len(data), bool)
        if self.sample_filter is None:
            return np.zeros(len(data), bool)
        return self.sample_filter.suspects(data.samples, data.logged[:, self._columns(data)])

    def z_scores(self, data: Expression, same_platform: bool = False) -> Floats:
        """(samples, genes): within `data`; or against the saved reference, if the user vouches for the platform."""
        columns = self._columns(data)
        reference = self.reference
        if same_platform:
            return self._against_reference(data, columns)
        if len(data) < _LEAST_FOR_Z_SCORES:
            too_few = f"Z-scores mean nothing among {count(len(data), 'sample')}"
            if reference is None:
                raise InputError(
                    f"{too_few}, and this signature has no saved reference. Score a cohort from the same platform, "
                    "save the signature with that reference, and use the saved file.",
                    "The command for that is: hlpl genes score COHORT --save-signature FILE",
                )
            raise Question(
                f"{too_few}. Was {data.name} measured and processed in the same way as {reference.cohort}?",
                "If so, add --same-platform to score against that reference.",
                [Fix("Yes, use the saved reference", {"same_platform": True})],
            )
        values = data.values[:, columns]
        if flat := [gene for gene, levels in zip(self.genes, values.T, strict=True) if np.nanstd(levels) < 1e-9]:
            raise InputError(
                f"{listing(flat)} has one value throughout {data.name}, so it was not really measured and no score "
                "is given. Use a matrix in which it varies."
            )
        return (values - np.nanmean(values, axis=0)) / np.nanstd(values, axis=0, ddof=1)

    def _against_reference(self, data: Expression, columns: list[int]) -> Floats:
        if (reference := self.reference) is None:
            raise InputError(
                "This signature has no saved reference. Score within the cohort.", "Leave out --same-platform."
            )
        for what, ours, theirs in (
            ("platform", reference.platform, data.platform),
            ("transformation", reference.transform, data.transform),
        ):
            if ours and theirs and ours != theirs:
                raise InputError(
                    f"The reference's {what} is '{ours}', but that of {data.name} is '{theirs}'. Score these samples "
                    "within a cohort of their own platform."
                )
        values = to_target(data.logged, np.array(reference.quantiles)) if reference.quantiles else data.logged
        return (values[:, columns] - np.array(reference.means)) / np.array(reference.deviations)

    def contributions(self, data: Expression, same_platform: bool = False) -> pd.DataFrame:
        """Samples by genes. With the intercept, a row adds up to the score."""
        return pd.DataFrame(self.z_scores(data, same_platform) * list(self.weights.values()), data.samples, self.genes)

    def score(self, data: Expression, same_platform: bool = False) -> pd.DataFrame:
        """Columns `sample` and `score`. A sample that lacks a gene's value has no score."""
        scores = self.intercept + self.contributions(data, same_platform).to_numpy().sum(axis=1)
        return pd.DataFrame({"sample": data.samples, "score": scores})

    def with_reference(self, data: Expression) -> "Signature":
        """The same formula, able to score single samples from the platform of `data`."""
        self.z_scores(data)
        reference = Reference.of(data, data.values[:, self._columns(data)], data.target)
        return self.model_copy(update={"reference": reference, "simulated": self.simulated or data.simulated})


def _advice(data: Expression, absent: Sequence[str]) -> tuple[str, str]:
    """What to do about absent genes, and the option for it if there is one."""
    if shared := [label for label in data.genes if "///" in label and set(label.split(" /// ")) & set(absent)]:
        return f"Only probes shared between genes come near ({quoted(shared, 3)}); rename one if you accept it.", ""
    if FAMILIAR.isdisjoint(map(str.upper, data.genes)) and re.search(r"\d{3}", data.genes[0]):
        return (
            f"Its rows ({quoted(data.genes[:2])}) look like probes or identifiers: add the platform file"
            f"{f' of {data.platform}' if data.platform else ''}, which gives their symbols.",
            "Give it with --platform.",
        )
    return "Use a matrix that measures them, or another signature.", ""


# The paper gives no threshold. Its score is a log-odds, so 0 is our choice.
PUBLISHED = Signature(
    name="The published ten-gene score",
    cohort="GSE14520",
    intercept=5.4073771,
    threshold=0.0,
    weights={
        "TOP2A": 1.3719809,
        "CDK1": 0.2961392,
        "CYP3A4": -0.2038940,
        "MASP2": -0.9653332,
        "EPHX2": -0.5160775,
        "HAO1": 1.4811425,
        "RACGAP1": 1.5722153,
        "GLYAT": -0.7314920,
        "ADH1B": -0.6738566,
        "CYP4A11": -1.1357714,
    },
)


def load_signature(path: FilePath) -> Signature:
    """Open a saved signature. Raises `InputError` if the file is damaged or of another kind."""
    return parse_signature(read_bytes(path, _MAX_BYTES), str(path))


def parse_signature(content: bytes, name: str) -> Signature:
    try:
        document = json.loads(content[:_MAX_BYTES])
        require(document["kind"] == _KIND, "another kind of file")
        if document["format"] <= FORMAT:
            return Signature.model_validate(document["signature"])
    except (ValueError, TypeError, KeyError, RecursionError):
        raise InputError(
            f"'{name}' is damaged or is not an HLPL signature file. Copy it again from its source, or save it again."
        ) from None
    raise newer_format(name, document["format"], FORMAT)

"""Reports on applying and on discovering a gene signature."""

from collections.abc import Callable, Sequence
from functools import partial
from importlib.metadata import version

import pandas as pd

from hlpl_core.errors import InputError
from hlpl_core.genes.application import Application
from hlpl_core.genes.clinical import AddedValue
from hlpl_core.genes.discovery import Discovery
from hlpl_core.genes.expression import Expression
from hlpl_core.report.blocks import Block, Grid, Text, note
from hlpl_core.report.document import Document
from hlpl_core.report.sections import genes_apply, genes_discover


def analyses(result: Application, cut: str = "median") -> dict[str, Callable[[], list[Block]]]:
    """Those that the cohort's sample sheet allows, by title."""
    data = result.data
    sections = {}
    if result.diagnoses:
        sections["Diagnosis"] = partial(genes_apply.diagnosis, result)
    if data.stagings:
        sections["Stage"] = partial(genes_apply.stages, result)
    if result.pairs:
        sections["Pairs"] = partial(genes_apply.pairs, result)
    for endpoint in data.endpoints:
        sections[endpoint] = partial(genes_apply.survival, result, endpoint, cut)
    if data.response_column:
        sections["Response"] = partial(genes_apply.response, result)
    return dict(sections)


def analysed(result: Application, cut: str = "median") -> dict[str, list[Block]]:
    """An analysis that cannot be done says why, and the others go on."""
    chapters = {}
    for title, section in analyses(result, cut).items():
        try:
            chapters[title] = section()
        except InputError as refusal:
            chapters[title] = [note(f"{title}: not done. {refusal.message}")]
    return chapters


def _data(data: Expression) -> list[Block]:
    facts = {"Matrix": data.name, "Data fingerprint": data.fingerprint, "HLPL": version("hlpl")}
    facts |= {name: str(value) for name, value in data.settings.model_dump(exclude_defaults=True).items()}
    return [
        *(Text(warning, "warning") for warning in data.warnings),
        Text(f"{data.name}: {data.summary}. Groups: {data.groups.account}. {' '.join(data.notes)}"),
        Grid(f"How {data.name} was read", pd.DataFrame(facts.items(), columns=["Item", "Value"])),
    ]


def application_document(
    results: Application | Sequence[Application], cut: str = "median", added: AddedValue | None = None
) -> Document:
    """One signature in one cohort or several."""
    results = [results] if isinstance(results, Application) else list(results)
    signature = results[0].signature
    several = len(results) > 1
    chapters = {"All cohorts": genes_apply.cohorts(results)} if several else {}
    for place, result in enumerate(results, 1):
        own = {"Data": [*(Text(warning, "warning") for warning in result.warnings), *_data(result.data)]}
        for title, blocks in (own | analysed(result, cut)).items():
            chapters[f"Cohort {place}, {result.data.label}: {title}" if several else title] = blocks
    if added:
        chapters["Added to the clinical model"] = genes_apply.added(added)
    chapters["The signature"] = genes_apply.formula(signature)
    return Document(signature.name, any(result.simulated for result in results), chapters, "")


def discovery_document(discovery: Discovery) -> Document:
    data = discovery.data
    found = discovery.found
    seed = note(f"Seed: {discovery.settings.seed}.")
    chapters = {
        "Data and methods": [
            *genes_discover.warnings(discovery),
            *_data(data),
            genes_discover.methods(discovery),
            seed,
        ],
        "Screens": genes_discover.screens(discovery),
    }
    if found:
        chapters |= {
            "Correlations": genes_discover.correlations(found),
            "LASSO": genes_discover.lasso(found),
            "The signature": genes_discover.signature(found),
            "Nested cross-validation": genes_discover.nested(found),
        }
        chapters |= {f"Held-out scores: {title}": blocks for title, blocks in analysed(found.held_out).items()}
    return Document(f"Signature discovery in {data.label}", data.simulated, chapters, "")

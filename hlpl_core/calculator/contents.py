"""All that the calculator knows: each model's arrays, form, rules and card, and the sentences that they share."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hlpl_core.bedside.course import TIME_WORDS
from hlpl_core.bedside.form import Form
from hlpl_core.bedside.outlook import CASES, DISCLAIMER, EXAMPLE, MOST_STEPS, Outlook
from hlpl_core.calculator.rules import gap_rules, record_rules, transform_rules
from hlpl_core.clinical.dictionary import Concept
from hlpl_core.clinical.scores import INPUTS
from hlpl_core.cohort.cells import MISSING, WRITTEN
from hlpl_core.figures.style import MONTH_STEPS
from hlpl_core.model.entries import FAULTS
from hlpl_core.model.fields import FORM_ORDER, Fields
from hlpl_core.model.forecast import Forecast
from hlpl_core.model.landmarks import SAME_TIME
from hlpl_core.model.model import Model
from hlpl_core.model.preparation import NumberEncoding, Preparation
from hlpl_core.model.shapley import turns
from hlpl_core.model.uncertainty import Z_95, Z_OF_HOSPITALS
from hlpl_core.report.blocks import Text
from hlpl_core.report.sections.model_card import card_blocks
from hlpl_core.sentences import SENTENCES
from hlpl_core.wording import in_sentence, unused_name


def contents(models: Sequence[Model]) -> dict[str, Any]:
    forms = [Fields(model) for model in models]
    shared = {field.key: INPUTS[field.key] for fields in forms for field in fields.every if field.key in INPUTS}
    return {
        "models": [_model(fields, shared) for fields in forms],
        "sentences": SENTENCES | {"disclaimer": DISCLAIMER, "example": EXAMPLE},
        "menu": _menu(models),
        "cases": list(CASES.items()),
        "z": {"own": Z_95, "elsewhere": Z_OF_HOSPITALS},
        "groups": FORM_ORDER,
        "faults": FAULTS,
        "missing": sorted(MISSING),
        "number_patterns": {mark: pattern.pattern for mark, pattern in WRITTEN.items()},
        "time_words": list(TIME_WORDS.items()),
        "month_steps": MONTH_STEPS,
        "most_steps": MOST_STEPS,
        "same_time": SAME_TIME,
    }


def _menu(models: Sequence[Model]) -> list[str]:
    titles: list[str] = []
    for model in models:
        titles.append(unused_name(model.card.title + (" (simulated data)" if model.card.simulated else ""), titles))
    return titles


def _model(fields: Fields, shared: dict[str, Concept]) -> dict[str, Any]:
    """`shared` fields may have been entered for another model. They are checked here too, and may settle a rule."""
    model = fields.model
    own = {field.key for field in fields.every}
    others = [field for key, field in shared.items() if key not in own]
    players = model.players
    example = Form()
    example.fill_example(fields)
    return {
        **model.model_dump(include={"cohort_survival", "uncertainty", "landmarks", "elsewhere"}),
        "preparation": _preparation(model.preparation),
        "ensemble": _pruned(model.ensemble.model_dump()),
        "timeline": model.timeline.model_dump() | {"horizons": model.timeline.horizons},
        "main_horizon": model.timeline.main_horizon,
        "last_landmark": model.landmarks and model.landmarks.last,
        "risk_groups": {"cuts": model.grouping.risk_cuts, "names": model.grouping.names},
        "variables": _variables(fields),
        "by_importance": np.argsort(-model.importance),
        "inputs": model.inputs,
        "owners": model.owners,
        "players": players,
        "turns": turns(model.shapley_rounds * len(model.preparation.donors), len(players)),
        "fields": [_field(field, fields) for field in fields.every],
        "other_fields": [_field(field, fields) for field in others],
        "treatment": fields.treatment and fields.treatment.field.key,
        "record_rules": record_rules(fields, [*fields.every, *others]),
        "gap_rules": gap_rules(model),
        "card": _card(Outlook(fields, example, example.record(fields), model.timeline.main_horizon)),
        "example": {"values": example.values, "units": example.units},
        "proof": _proof(model),
    }


def _preparation(preparation: Preparation) -> dict[str, Any]:
    encodings = [
        transform_rules(one.transforms) if isinstance(one, NumberEncoding) and one.transforms else one.model_dump()
        for one in preparation.encodings
    ]
    return preparation.model_dump() | {"encodings": encodings}


def _pruned(ensemble: dict[str, Any]) -> dict[str, Any]:
    """Trees with zeros wherever a number is never read, and with children as short steps. These deflate well."""
    for member in ensemble["members"]:
        trees = member["scorer"]
        if trees["form"] == "trees":
            step = trees.pop("child") - np.arange(len(trees["feature"]))
            trees["step"] = step
            trees["threshold"] = np.where(step > 0, trees["threshold"], 0)
            trees["value"] = np.where(step[:, None] > 0, 0, trees["value"])
    return ensemble


def _variables(fields: Fields) -> list[dict[str, Any]]:
    slots = {slot.position: slot.field.key for slot in fields.slots}
    return [
        variable.model_dump(include={"label", "unit", "levels", "skewed", "optional"})
        | {
            "phrase": in_sentence(variable.label),
            "field": slots.get(p),
            "filled_by": [field.key for field in fields.of_variable(p)],
        }
        for p, variable in enumerate(fields.model.variables)
    ]


def _field(field: Concept, fields: Fields) -> dict[str, Any]:
    return {
        "key": field.key,
        "label": field.label,
        "phrase": in_sentence(field.label),
        "group": field.group,
        "help": field.help,
        "levels": field.levels,
        "units": [unit.name for unit in field.units],
        "spellings": [unit.plain_spellings for unit in field.units],
        # A phone's numeric keypad may have no minus sign.
        "keypad": "text" if field.usual[0] < 0 else "numeric" if field.whole else "decimal",
        "optional": any(slot.variable.optional for slot in fields.slots if slot.field.key == field.key),
        "changes": field in fields.changing,
    }


def _card(outlook: Outlook) -> dict[str, Any]:
    """Only what is shown. A card's fingerprints of its cohort stay behind."""
    model = outlook.model
    card = model.card
    return {
        "title": card.title,
        "basis": card.basis,
        "warnings": card.warnings,
        "simulated": card.simulated,
        "state": card.state,
        "having_had": card.having_had,
        "event": card.event_phrase,
        "competing": card.competing_phrase,
        "typical": card.typical,
        "published": card.published is not None,
        "verb": outlook.verb,
        "measure": outlook.measure,
        "columns": list(outlook.table().columns[1:]),
        "tested": [replace(outlook, months=months).elsewhere for months in model.timeline.horizons],
        "time_zero": card.text.time_zero,
        "limits": card.text.limits,
        "conditions": [
            {"statement": rule.statement, "phrase": in_sentence(rule.statement)} for rule in card.text.eligibility
        ],
        "blocks": [
            {"lead": block.lead, "text": block.text, "role": block.role}
            for block in card_blocks(model)
            if isinstance(block, Text)
        ],
    }


def _proof(model: Model) -> dict[str, Any]:
    """Made-up patients and Python's answers. A browser that does not reproduce them gives no estimate."""
    typical = np.array([summary.typical for summary in model.summaries])
    upper = [summary.quantiles[3] if summary.quantiles else 0 for summary in model.summaries]
    with_gaps = np.where(np.arange(len(typical)) % 3 == 1, np.nan, typical)
    values = np.array([typical, upper, with_gaps])
    months = model.timeline.main_horizon
    return {"values": values, "risk": Forecast(model, values).risk([months], bool(model.elsewhere))[:, :, 0].T}

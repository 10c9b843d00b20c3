"""A model's card as a section."""

import numpy as np

from hlpl_core.model.card import Evidence
from hlpl_core.model.model import Model
from hlpl_core.model.uncertainty import Z_OF_HOSPITALS
from hlpl_core.report.blocks import Block, Text, interval, note
from hlpl_core.wording import capitalised, duration, listing, percent


def card_facts(model: Model) -> list[Block]:
    card = model.card
    text = model.card.text
    had = "died" if card.event_phrase == "death" else card.event_phrase
    facts = {
        "Cohort.": f"{card.basis} {card.events:,} of them had {had}." if card.patients else card.basis,
        **_of_equation(model),
        "Time zero.": text.time_zero or card.moment or "not stated",
        "Endpoint.": f"{card.event_phrase}, up to {duration(model.timeline.limit)}",
        "Competing event.": card.competing_name,
        "Visits.": model.landmarks and f"Predicts from any time up to {duration(model.landmarks.last)} after baseline",
        "Who it is for.": "; ".join(rule.statement for rule in text.eligibility),
        "Uses.": listing((model.variables[p].label for p in model.inputs), 15),
        "Ignores.": text.ignores or "Everything else",
        "Limits.": text.limits,
        "Credit.": text.credit,
    }
    return [Text(f"{capitalised(said).rstrip('.')}.", lead=lead) for lead, said in facts.items() if said]


def _of_equation(model: Model) -> dict[str, str]:
    card = model.card
    published = card.published
    if published is None:
        return {}
    groups = [f"{name}, up to {cut:g}" for name, cut in zip(published.groups, published.cuts, strict=False)]
    return {
        "Linear predictor.": published.formula
        + (". A bracket is 1 where it holds" if "[" in published.formula else ""),
        "Groups.": "; ".join([*groups, f"{published.groups[-1]}, above that"]) if groups else "None were entered",
        "Unknown values.": "A patient who lacks any input gets no estimate",
        "Range.": (
            "It allows for chance in the baseline, and for doubt about the equation's overall strength in those "
            "patients. It does not allow for error in each published coefficient"
            if card.patients
            else ""
        ),
        "Between published times.": ""
        if card.patients or model.timeline.yes_or_no
        else "The hazard is taken as constant",
        "Explanations.": f"They are set against {card.typical}" if published.reference else "",
    }


def card_blocks(model: Model) -> list[Block]:
    """The facts, and how the model did wherever it was tested."""
    return card_facts(model) + card_tests(model)


def card_tests(model: Model) -> list[Block]:
    card = model.card
    blocks: list[Block] = [_tested(model, evidence) for evidence in card.evidence]
    if card.evidence and model.elsewhere:
        times = np.exp(Z_OF_HOSPITALS * model.elsewhere)
        said = f"In four of five, the rate of events should be {1 / times:.2f} to {times:.2f} times the model's."
        blocks.append(Text(said, lead="Other hospitals."))
    if not card.evidence:
        return [*blocks, Text("This version has not been tested on unseen patients.", "warning")]
    return [
        *blocks,
        note(
            "The C-index is how often it picks which of two patients fares worse: 0.5 is a coin toss, and 1 is always."
        ),
    ]


def _tested(model: Model, evidence: Evidence) -> Text:
    best = sorted(evidence.simple_scores.items(), key=lambda pair: -pair[1].value)[:4]
    scores = (
        f"; the best simple scores reach {listing(f'{score.value:.2f} ({name})' for name, score in best)}"
        if best
        else ""
    )
    elsewhere = evidence.external or evidence.left_out
    # In its own cohort a model expects what is seen by construction, which is no evidence.
    shown = [seen for seen in evidence.survival if elsewhere and seen.months in model.timeline.landmarks]
    survival = (
        f" At {listing(duration(seen.months) for seen in shown)} it expected "
        f"{listing(percent(seen.predicted) for seen in shown)} "
        f"to be {model.card.state}, and {listing(percent(seen.observed) for seen in shown)} were."
    )
    if not shown:
        survival = " That tests its ranking, and not its level of risk." if model.card.published else ""
    said = (
        f"In {evidence.c_index.n:,} patients{evidence.starting} the C-index is "
        f"{interval(evidence.c_index)}{scores}.{survival}"
    )
    if evidence.left_out:
        return Text(said, lead=f"Tested in {evidence.name}, with a model of the others.")
    own = "its own cohorts together" if model.card.members else "its own cohort"
    return Text(said, lead=f"Tested in {evidence.name if evidence.external else own}.")

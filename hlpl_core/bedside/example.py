"""The made-up patient of each situation."""

from hlpl_core.bedside.consultation import LATER_VISIT, Consultation
from hlpl_core.bedside.form import Form
from hlpl_core.clinical.scores import INPUTS

# Numbers are in base units, and choices are positions among a field's levels. Any other choice takes its first level.
_VALUES = {
    "age": 64,
    "sex": 1,
    "tumour_count": 2,
    "tumour_size": 4.2,
    "afp": 85,
    "albumin": 39,
    "bilirubin": 15,
    "inr": 1.1,
    "crp": 12,
    "tace_response": 1,
    "viable_tumour_count": 1,
    "viable_tumour_size": 2,
}
_CHANGES = {"ablation": {"tumour_count": 1, "tumour_size": 2.4}, "transplant": {"tumour_size": 2.8}}
_AT_SIX_MONTHS = {"tumour_count": 1, "tumour_size": 2.5, "afp": 20}
_WORKED_OUT = ("child_pugh_class", "model:bclc", "model:tnm_stage")


def fill_example(empty: Consultation) -> None:
    """Into the consultation's form."""
    form = empty.form
    if empty.situation is None:
        form.fill_example(empty.models[0])
        return
    form.example = True
    values = _VALUES | _CHANGES.get(empty.situation, {})
    for field in empty.every_field:
        if field.key in values or (field.levels and field.key not in _WORKED_OUT):
            form.enter(field, values.get(field.key, 0))
    if empty.situation == LATER_VISIT:
        _add_visit(form)


def _add_visit(form: Form) -> None:
    form.add_visit()
    visit = form.visits[0]
    visit.month = "6"
    for key, value in _AT_SIX_MONTHS.items():
        visit.form.enter(INPUTS[key], value)

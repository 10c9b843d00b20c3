"""The study document: whatever is done to it, in whatever order, what is shown is what a fresh run gives."""

import io
import json
import tomllib
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from samples import table

import hlpl_core as hlpl
from hlpl_core.cohort.files.opening import Upload
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.cohort.settings_file import parse_settings
from hlpl_core.document.document import Document
from hlpl_core.document.open_file import OpenFile
from hlpl_core.document.study_file import SavedStudy, parse_study, study_bytes
from hlpl_core.document.trained import Trained
from hlpl_core.report.document import study_document
from hlpl_core.report.html import render_html
from hlpl_core.report.results import Results
from hlpl_ui.file_editor import FileEditor
from hlpl_ui.keeping import recent_studies
from hlpl_ui.workspace import Workspace

ENDPOINTS = {"death": {"time": "months", "event": "death"}, "recurrence": {"time": "rfs_months", "event": "recurrence"}}
RULE = {"statement": "Aged 50 or more", "test": "age >= 50"}


def hospital(seed):
    frame, other = table(140, seed=seed).rename(columns={"event": "death"}), table(140, seed=seed + 50)
    frame = frame.assign(rfs_months=np.minimum(frame["months"], other["months"]), recurrence=other["event"])
    return Upload(f"hospital{seed}.csv", frame.to_csv(index=False).encode())


HOSPITALS = [hospital(seed) for seed in range(4)]


def opened(upload, endpoint="death", **more):
    return OpenFile.read(upload, CohortSettings().changed(**ENDPOINTS[endpoint], **more))


def train(workspace):
    """As the job does, but in this process."""
    document = workspace.document
    workspace.keep(Trained.of(document, hlpl.train(document.cohort, document.protocol, document.seed, workers=1)))


def trained_workspace(**card):
    workspace = Workspace(Document(opened(HOSPITALS[0]), hlpl.get_protocol("cox")).with_card(**card))
    train(workspace)
    return workspace


class Researcher(RuleBasedStateMachine):
    """Beside the workspace, what the researcher meant is kept in plain values, and run afresh through the API."""

    fresh_studies = {}

    @initialize(file=st.integers(0, 1))
    def begin(self, file):
        self.workspace, self.meant, self.before, self.saved = Workspace(), None, [], None
        self.open(file)
        self.train()

    def did(self, action, **meant):
        document = self.workspace.document
        action()
        if self.workspace.document is not document and self.meant:
            self.before.append(self.meant)
        self.meant = (self.meant or {}) | meant

    def with_card(self, **card):
        return self.meant["cards"] | {self.meant["endpoint"]: card}

    @rule(file=st.integers(0, 1))
    def open(self, file):
        document = Document(opened(HOSPITALS[file]), hlpl.get_protocol("cox"))
        afresh = {"endpoint": "death", "exclude": (), "seed": 0, "cards": {}, "outside": {}}
        self.did(lambda: self.workspace.revise(lambda _: document), file=file, **afresh)

    @rule(endpoint=st.sampled_from(list(ENDPOINTS)))
    def change_endpoint(self, endpoint):
        editor = FileEditor(self.workspace, self.workspace.document.file)
        self.did(lambda: editor.change(**ENDPOINTS[endpoint]), endpoint=endpoint)

    @rule(title=st.sampled_from(["One", "Two"]))
    def write_card(self, title):
        card = self.meant["cards"].get(self.meant["endpoint"], {}) | {"title": title}
        self.did(lambda: self.workspace.revise(Document.with_card, title=title), cards=self.with_card(**card))

    @rule(seed=st.integers(0, 1), exclude=st.sampled_from([(), ("marker",)]))
    def apply_settings(self, seed, exclude):
        cohort = CohortSettings(**ENDPOINTS[self.meant["endpoint"]], exclude=exclude)
        saved = parse_settings(b"").model_copy(
            update={"cohort": cohort, "protocol": {"name": "cox"}, "seed": seed, "card": {"eligibility": [RULE]}}
        )
        cards = self.with_card(eligibility=[RULE])
        self.did(lambda: self.workspace.revise(Document.with_settings, saved), seed=seed, exclude=exclude, cards=cards)

    @rule()
    def train(self):
        train(self.workspace)
        assert self.workspace.study and not self.workspace.out_of_date

    @rule(file=st.integers(2, 3))
    def add_or_remove_outside(self, file):
        outside, upload = dict(self.meant["outside"]), HOSPITALS[file]
        if outside.pop(file, None):
            self.did(lambda: self.workspace.revise(Document.with_outside_changed, upload.name, None), outside=outside)
        else:
            endpoint = outside[file] = self.meant["endpoint"]
            self.did(
                lambda: self.workspace.revise(Document.with_outside_added, opened(upload, endpoint)), outside=outside
            )

    @precondition(lambda self: self.before)
    @rule()
    def undo(self):
        self.workspace.undo()
        self.meant = self.before.pop()

    @rule()
    def save(self):
        self.saved = study_bytes(self.workspace.saved()), self.meant, self.is_current()

    @precondition(lambda self: self.saved)
    @rule(after_restart=st.booleans())
    def reopen(self, after_restart):
        content, meant, was_current = self.saved
        if after_restart:
            self.workspace, self.meant, self.before = Workspace(), None, []
        self.did(lambda: self.workspace.reopen(parse_study(content, "saved")), **meant)
        assert self.is_current() or not was_current

    def is_current(self):
        return self.workspace.study is not None and not self.workspace.out_of_date

    @invariant()
    def what_is_shown_is_a_fresh_run(self):
        meant, workspace = self.meant, self.workspace
        upload, outcome = HOSPITALS[meant["file"]], ENDPOINTS[meant["endpoint"]]
        cohort = hlpl.read_cohort(upload, **outcome, exclude=meant["exclude"])
        assert workspace.cohort.fingerprint == cohort.fingerprint
        if shown := workspace.study:  # even when marked out of date, never another file's or endpoint's
            assert (shown.cohort.name, shown.cohort.settings.event) == (upload.name, outcome["event"])
        if not self.is_current():
            return
        if (key := (cohort.fingerprint, meant["seed"])) not in self.fresh_studies:
            self.fresh_studies[key] = hlpl.train(cohort, "cox", meant["seed"], workers=1)
        fresh = self.fresh_studies[key]
        model = fresh.model.described(**meant["cards"].get(meant["endpoint"], {}))
        for file, endpoint in meant["outside"].items():
            if endpoint == meant["endpoint"]:
                model = hlpl.validate(model, hlpl.read_cohort(HOSPITALS[file], **outcome)).recorded()
        assert shown.evaluation.metrics == fresh.metrics
        assert workspace.finished_model().model_dump_json() == model.model_dump_json()


TestResearcher = Researcher.TestCase
TestResearcher.settings = settings(max_examples=12, stateful_step_count=14, phases=[Phase.generate])


def test_a_model_that_is_out_of_date_keeps_the_card_that_it_had():
    workspace = trained_workspace(population="of every age")
    FileEditor(workspace, workspace.document.file).change(exclude=["age"])
    workspace.revise(Document.with_card, population="over 55")
    assert workspace.out_of_date and workspace.finished_model().card.text.population == "of every age"
    train(workspace)
    assert workspace.finished_model().card.text.population == "over 55"


def test_the_report_has_the_card_and_every_outside_cohort():
    workspace = trained_workspace(title="Our own title", eligibility=[RULE])
    for upload in HOSPITALS[2:]:
        workspace.revise(Document.with_outside_added, opened(upload))
    page = render_html(study_document(workspace.study, list(workspace.validations().values())))
    assert all(words in page for words in ("Our own title", RULE["statement"], "hospital2.csv", "hospital3.csv"))
    assert "Performance in each cohort" in page
    validations = workspace.validations()
    together = (
        Results(workspace.study)
        .side_by_side(list(validations.values()))
        .set_index(["cohort", "measure"])["value"]
        .sort_index()
    )
    for name, tested in validations.items():
        assert together[name, "c_index"].item() == tested.metrics["c_index"].value
    assert ("Internal validation", "observed_expected") not in together.index


def test_an_outside_cohort_has_its_own_matches_and_they_are_saved():
    workspace = trained_workspace()
    frame = pd.read_csv(io.BytesIO(HOSPITALS[2].content)).drop(columns="age")
    workspace.revise(Document.with_outside_added, opened(Upload("a.csv", frame.to_csv(index=False).encode())))
    (first,) = workspace.document.outside
    assert "lacks" in workspace.validation(first).message
    workspace.revise(Document.with_outside_changed, "a.csv", first.matched("age", constant="60"))
    workspace.revise(Document.with_outside_added, opened(replace(HOSPITALS[3], name="a.csv")))
    declared = {place: any(own.declared for own in found.matches) for place, found in workspace.validations().items()}
    assert declared == {"a.csv": True, "a.csv (2)": False}
    assert tomllib.loads(workspace.document.settings_text())["external_constants"] == {"age": "60"}


def test_settings_hold_every_outside_cohort_and_give_each_its_own_back():
    workspace = trained_workspace()
    for upload, place in zip(HOSPITALS[2:4], ("North", "South"), strict=True):
        workspace.revise(Document.with_outside_added, opened(upload))
        added = workspace.document.outside[-1]
        named = replace(added.matched("age", constant=str(len(upload.content))), place=place)
        workspace.revise(Document.with_outside_changed, added.place, named)
    first = workspace.document
    text = first.settings_text()
    again = Document(first.file).with_settings(parse_settings(text.encode()))
    for upload in HOSPITALS[2:4]:
        assert again.settings_text() == text
        again = again.with_outside_added(OpenFile.read(upload, again.awaited.external))
    assert [(own.place, own.constants) for own in again.outside] == [
        (own.place, own.constants) for own in first.outside
    ]
    assert first.with_settings(parse_settings(text.encode())).settings_text() == text


def test_training_patients_in_an_outside_cohort_are_found_in_any_order():
    workspace = trained_workspace()
    ours, theirs = (pd.read_csv(io.BytesIO(own.content)) for own in (HOSPITALS[0], HOSPITALS[2]))
    for name, frame in {"resorted": ours, "mixed": pd.concat([ours[:40], theirs])}.items():
        content = frame.sample(frac=1, random_state=0).to_csv(index=False).encode()
        workspace.revise(Document.with_outside_added, opened(Upload(f"{name}.csv", content)))
    resorted, mixed = map(workspace.validation, workspace.document.outside)
    assert "would flatter" in resorted.message
    assert mixed.cohort.dropped == {"being among the training patients": 40}


def test_a_change_from_a_tab_that_shows_another_file_is_refused():
    workspace = Workspace(Document(opened(HOSPITALS[0])))
    stale = FileEditor(workspace, workspace.document.file)
    workspace.revise(Document.with_file, opened(HOSPITALS[1]))
    with pytest.raises(hlpl.InputError, match="no longer open"):
        stale.change(exclude=["age"])
    assert "age" in workspace.cohort.predictor_names


def test_another_file_starts_from_the_default_protocol():
    document = Document(opened(HOSPITALS[0])).with_protocol(named={"variables": ["age"]}, clusters={"k": 3})
    assert document.with_file(opened(HOSPITALS[1])).protocol == hlpl.get_protocol()


def test_the_moment_still_takes_predictors_out_after_settings_are_applied():
    frame = table(150, microvascular_invasion=["no", "yes"]).rename(columns={"event": "death"})
    document = Document(opened(Upload("c.csv", frame.to_csv(index=False).encode()), include=["marker"]))
    applied = document.with_settings(parse_settings(document.settings_text().encode())).file
    assert "microvascular_invasion" in applied.cohort.predictor_names
    changed = applied.with_settings(applied.settings.changed(moment="before surgery", known_later=["marker"]))
    assert not {"microvascular_invasion", "marker"} & set(changed.cohort.predictor_names)


def test_another_endpoint_that_is_put_back_keeps_its_warning():
    cohort = opened(HOSPITALS[0], include=["recurrence"]).cohort
    assert any("'recurrence' is included at your request" in notice.message for notice in cohort.notices)


@pytest.mark.parametrize("protocol", ["hlpl", "one-year", "early-recurrence"])
def test_a_reopened_study_gives_the_same_report_with_no_training(protocol, tmp_path, monkeypatch):
    quick = {"search": {"imputations": ["mean"], "selectors": ["none"]}} if protocol == "one-year" else {}
    document = Document(opened(HOSPITALS[0]), hlpl.get_protocol(protocol, **quick)).with_card(title="Kept")
    trained = Trained.of(document, hlpl.train(document.cohort, document.protocol))
    (path := tmp_path / "s.hlplstudy").write_bytes(study_bytes(SavedStudy(document, trained)))
    monkeypatch.setattr("hlpl_core.training.development.fit_folds", None)
    assert render_html(study_document(hlpl.load_study(path))) == render_html(study_document(trained.study))


def test_results_stay_whole_if_the_file_is_later_read_another_way(monkeypatch):
    workspace = trained_workspace()
    content, reopened = study_bytes(workspace.saved()), Workspace()
    read = OpenFile.read
    monkeypatch.setattr(OpenFile, "read", lambda file, own, *rest: read(file, own.changed(exclude=["age"]), *rest))
    reopened.reopen(parse_study(content, "s"))
    assert reopened.out_of_date and reopened.study.cohort.fingerprint == workspace.cohort.fingerprint
    assert reopened.study.evaluation.metrics == workspace.study.metrics


def test_a_damaged_or_newer_study_is_refused():
    content = study_bytes(trained_workspace().saved())
    middle = len(content) // 2
    for damaged in (b"", content[:-30], content[:middle] + bytes(9) + content[middle + 9 :]):
        with pytest.raises(hlpl.InputError, match="damaged"):
            parse_study(damaged, "s")
    with zipfile.ZipFile(newer := io.BytesIO(), "w") as archive:
        archive.writestr("study.json", json.dumps({"format": 99}))
    with pytest.raises(hlpl.InputError, match="newer HLPL"):
        parse_study(newer.getvalue(), "s")


def test_a_shared_server_keeps_no_study(monkeypatch):
    monkeypatch.setattr("hlpl_ui.access.SERVED", True)
    workspace = Workspace(Document(opened(HOSPITALS[0])))
    with pytest.raises(hlpl.InputError, match="keeps nothing"):
        workspace.keeper.start(workspace.document)
    assert not recent_studies()

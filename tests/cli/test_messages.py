"""Messages suit the place where they are shown: no options on screens, no validator's jargon, no escapes spoken."""

import ast
import pickle
import re
import sys

import pytest
from conftest import ROOT
from driving import running_app, see, upload
from samples import noise

import hlpl_core as hlpl
from hlpl_core.errors import Question
from hlpl_ui.text import plain

OPTION = re.compile(r"(?<![\w-])--[a-z][a-z-]+")


def options_in(node):
    texts = (part.value for part in ast.walk(node) if isinstance(part, ast.Constant) and isinstance(part.value, str))
    return [option for text in texts for option in OPTION.findall(text)]


def test_only_the_advice_for_the_command_line_names_options():
    library = [path for path in (ROOT / "hlpl_core").rglob("*.py") if path.parent.name != "cli"]
    for path in library:
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Call) and ast.unparse(node.func) in ("InputError", "Question", "Notice"):
                assert not options_in(node.args[0]), f"{path}:{node.lineno}"


def test_an_error_keeps_its_two_parts_on_its_way_from_a_worker():
    error = pickle.loads(pickle.dumps(Question("Which unit?", "Use --time-unit.")))
    assert (error.message, error.how, str(error)) == ("Which unit?", "Use --time-unit.", "Which unit? Use --time-unit.")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"learners": []}, "The setting 'learners' needs 1 or more values."),
        ({"learners": "cox"}, "The setting 'learners' must be a list."),
        ({"classes": {"edges": [-1]}}, "Each value of the setting 'classes.edges' must be above 0."),
        ({"prepare": {"z_limit": 11}}, "The setting 'prepare.z_limit' must be at most 10."),
        ({"prepare": {"neighbours": "few"}}, "The setting 'prepare.neighbours' must be a whole number."),
        ({"prepare": {"outliers": "x"}}, "The setting 'prepare.outliers' must be 'cap', 'remove' or 'keep'."),
        ({"prepare": {"zlimit": 2}}, "There is no such setting as 'prepare.zlimit'. Check its spelling."),
    ],
)
def test_a_refused_setting_is_explained_in_plain_words(changes, message):
    with pytest.raises(hlpl.InputError) as refusal:
        hlpl.get_protocol(**changes)
    assert refusal.value.message == message


def test_ordinary_text_is_left_alone():
    for text in ("Platelets (10^9/L)", "afp_ng_ml", "Child-Pugh <= 7", "2~3", "cohort.csv: 120 patients [all]"):
        assert plain(text) == text


def test_a_gene_screen_gives_its_advice_without_options(page, tmp_path):
    probes = (8 + noise(40, 30, seed=0).filter(like="x")).rename(index="{}001_at".format)
    probes.to_csv(tmp_path / "probes.csv", index_label="ID_REF")
    page.goto("/genes_apply")
    upload(page, tmp_path / "probes.csv")
    see(page, "add the platform file")
    assert not OPTION.search(page.inner_text("body").replace("\u2060", ""))


MARKUP = [
    "a **b** _c_ __d__ (_e_) `f` ~g~ ~~h~~ $i$ [j](k) ![l](m) <b>n</b> &amp; o\\(p\\",
    ":red[a] :b{c} 10:30 :smile: :material/home: www.a.invalid http://a.invalid a@b.invalid x -> y <- z -- w",
    *("# a", "- a", "* a", "+ a", "> a", "1. a", "2) a", "---", "[a]: b", "_a_", "a*", "AFP (ng/mL)"),
]
SCREEN = f"""
import streamlit as st
from hlpl_ui.text import plain

for text in {MARKUP!r}:
    st.markdown(plain(text))
    st.markdown(f"**{{plain(text)}}**")
    st.text_input(plain(text))
st.write("Finished")
"""


def test_markup_is_shown_and_spoken_as_it_was_written(visit, tmp_path):
    def as_read(texts):
        return [text.translate(str.maketrans("∗ˋ∼＄꞉", "*`~$:", "\u2060")) for text in texts]

    (tmp_path / "screen.py").write_text(SCREEN, "utf-8")
    launch = "import sys, streamlit.web.cli as cli; cli.main(['run', 'screen.py', '--server.port', sys.argv[-1]])"
    settings = {"SERVER_ADDRESS": "127.0.0.1", "SERVER_HEADLESS": "true", "BROWSER_GATHER_USAGE_STATS": "false"}
    environment = {f"STREAMLIT_{name}": value for name, value in settings.items()}
    with running_app(tmp_path, program=(sys.executable, "-c", launch), **environment) as (address, _):
        page = visit(address)
        page.goto("/")
        see(page, "Finished")
        page.get_by_role("textbox").nth(len(MARKUP) - 1).wait_for()
        shown = as_read(page.get_by_test_id("stMarkdownContainer").all_inner_texts())
        spoken = as_read(box.get_attribute("aria-label") for box in page.get_by_role("textbox").all())
    assert shown[:-1] == [text for text in MARKUP for _ in range(3)]
    assert spoken == MARKUP

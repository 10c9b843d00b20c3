"""One table, saved in every way that people save it."""

import csv
import gzip
import io
import zipfile

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import xlsxwriter
from samples import table, variable

import hlpl_core as hlpl
from hlpl_core.cohort.cells import tidy
from hlpl_core.cohort.files.opening import Upload, read_table
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.cohort.table import MAX_BYTES
from hlpl_core.storage import csv_bytes

FRAME = table(60)
FRAME.loc[::7, "marker"] = np.nan
TEXT = FRAME.to_csv(index=False)
HEADER, BODY = TEXT.split("\n", 1)


def workbook(sheets, engine="xlsxwriter", **options):
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer, engine=engine) as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False, **options)
    return buffer.getvalue()


def read(name, content, **options):
    return hlpl.read_cohort(Upload(name, content if isinstance(content, bytes) else content.encode()), **options)


def opened(content, **options):
    upload = Upload("c.csv", content if isinstance(content, bytes) else content.encode())
    return read_table(upload, CohortSettings(**options))


def cells(frame):
    return frame.map(tidy).to_dict("list")


SAVED = {
    "tabs.tsv": FRAME.to_csv(index=False, sep="\t"),
    "text.xls": FRAME.to_csv(index=False, sep="\t"),
    "pipes.txt": FRAME.to_csv(index=False, sep="|"),
    "spaces.txt": FRAME.to_csv(index=False, sep=" "),
    "spaces and decimal commas.txt": FRAME.to_csv(index=False, sep=" ", decimal=",", na_rep="NA"),
    "aligned.txt": FRAME.to_string(index=False),
    "german.csv": FRAME.to_csv(index=False, sep=";", decimal=","),
    "quoted commas.csv": FRAME.to_csv(index=False, decimal=","),
    "all quoted.csv": FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "windows.csv": TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac.csv": TEXT.replace("\n", "\r"),
    "utf16.txt": FRAME.to_csv(index=False, sep="\t").encode("utf-16"),
    "packed.csv.gz": gzip.compress(TEXT.encode()),
    "title.csv": f"Liver unit, 2020\n\n{TEXT}",
    "comments.csv": f"#Time,Status,Marker,Age,Colour\n#1,1,1,1,1\n{TEXT}",
    "commented header.csv": f"#{TEXT}",
    "units row.csv": f"{HEADER}\nmo,code,z,years,word\n{BODY}",
    "gaps.csv": TEXT.replace("\n", ",,\n,,,,,,\n"),
    "totals.csv": f"{TEXT}Total,40,,,\n\nSource: the liver unit\n",
    "two exports.csv": TEXT + HEADER + "\n",
    "na words.csv": FRAME.to_csv(index=False, na_rep="[Not Available]"),
    "book.xlsx": workbook({"Read me": pd.DataFrame({"Notes": ["a", "b"]}), "Data": FRAME}, startrow=2, startcol=1),
    "book.ods": workbook({"Data": FRAME}, "odf"),
    "table.parquet": FRAME.to_parquet(),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_form_gives_the_same_cohort(name):
    assert read(name, SAVED[name]).fingerprint == hlpl.read_cohort(FRAME).fingerprint


@pytest.mark.parametrize(
    ("encoding", "levels"),
    [
        ("cp1252", ["hépatite", "Fettleber größer", "cirrosis alcohólica"]),
        ("gbk", ["乙型肝炎", "丙型肝炎", "酒精性肝病"]),
        ("big5", ["乙型肝炎", "丙型肝炎", "酒精性肝硬化"]),
    ],
)
def test_encodings(encoding, levels):
    cohort = read("c.csv", table(60, cause=levels).to_csv(index=False).encode(encoding))
    assert set(variable(cohort, "cause")[0].levels) == set(levels)


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1252", ["Größe", "Bilirubin (µmol/L)"]),
        ("gbk", ["年龄", "性别", "生存时间", "生存状态", "肿瘤大小"]),
        ("big5", ["年齡", "性別", "存活時間", "存活狀態", "腫瘤大小"]),
        ("utf-8", ["décès"]),
        ("utf-16-le", ["décès"]),
    ],
)
def test_an_encoding_is_told_from_the_header_alone(encoding, names):
    frame = table(500, **dict.fromkeys(names, 1))
    found = opened(frame.to_csv(index=False).encode(encoding))
    assert list(found.frame) == list(frame)
    assert len(found.notes) == (not encoding.startswith("utf"))


def test_the_encoding_can_be_named_and_is_noted():
    content = TEXT.replace("event", "décès").encode("cp1252")
    found = opened(content, encoding="Windows-1252")
    assert "décès" in found.frame and found.encoding == "cp1252"
    assert all(part in found.notes[0] for part in ("cp1252", "'décès'", "encoding"))
    assert "転帰" in opened(TEXT.replace("event", "転帰").encode("cp932"), encoding="cp932").frame
    assert list(opened(SAVED["all quoted.csv"].encode("utf-8-sig"), encoding="utf8").frame) == list(FRAME)
    for encoding, message in (("utf-8", "not written in"), ("klingon", "no text encoding"), ("hex", "no text enc")):
        with pytest.raises(hlpl.InputError, match=message):
            opened(content, encoding=encoding)


@pytest.mark.parametrize("separator", ["\t", ",", " "])
@pytest.mark.parametrize("label", [False, ""])
@pytest.mark.parametrize("header_row", [None, 1])
def test_row_names_get_a_column(separator, label, header_row):
    frame = FRAME.assign(colour=FRAME["colour"] + " and grey")
    content = frame.to_csv(sep=separator, index_label=label, quoting=csv.QUOTE_NONNUMERIC)
    assert cells(opened(content, header_row=header_row).frame) == cells(frame.reset_index(names="row_name"))


def test_a_separator_after_each_row_shifts_nothing():
    frame = FRAME.reset_index(names="id")
    header, body = frame.to_csv(index=False).split("\n", 1)
    assert cells(opened(header + "\n" + body.replace("\n", ",\n")).frame) == cells(frame)


def test_aligned_columns_may_hold_spaces():
    content = (
        "tumour size   months   cause\n" + "        2.5       12   hepatitis B\n       10.5        3   alcohol\n" * 5
    )
    assert cells(opened(content).frame[:1]) == {"tumour size": ["2.5"], "months": ["12"], "cause": ["hepatitis B"]}


@pytest.mark.parametrize(("name", "cell"), [("tumour size", "2.2 cm"), ("size", "3 x 2 cm"), ("full name", "Ann Lee")])
def test_one_column_with_spaces_stays_one_column(name, cell):
    assert cells(opened(f"{name}\n" + f"{cell}\n" * 20).frame) == {name: [cell] * 20}


def test_a_stray_space_is_refused_by_row():
    with pytest.raises(hlpl.InputError, match=r"Row 302 .* 4 cells"):
        opened("months event cause\n" + "1.5 1 alcohol\n" * 300 + "2.5 0 hepatitis B\n")


@pytest.mark.parametrize("error", ["#N/A", "#DIV/0!", "#WERT!"])
def test_a_spreadsheet_error_in_the_first_cell_is_no_comment(error):
    found = opened(f"{HEADER}\n{error},{BODY.partition(',')[2]}")
    assert found.frame["age"].tolist() == FRAME["age"].tolist() and not found.notes


def test_our_own_csv_reads_back_the_same():
    frame = table(20, **{"+/- antigen": ["+", "++", "+++", "-/+", "=1", "'tis"]})
    assert b"'++" in csv_bytes(frame)
    assert cells(opened(csv_bytes(frame)).frame) == cells(frame)


def test_values_merged_down_fill_their_rows():
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        sheet = book.add_worksheet()
        sheet.merge_range("A1:D2", "Liver unit")
        sheet.merge_range("A3:A4", "ward")
        sheet.merge_range("B3:D3", "Follow-up")
        sheet.write_row("B4", ["months", "event", "age"])
        for row in range(4, 10):
            sheet.write_row(row, 1, [row + 0.5, row % 2, 50 + row])
        sheet.merge_range("A5:A7", "East")
        sheet.merge_range("A9:A11", "West")  # runs on below the last patient
    found = opened(buffer.getvalue())
    assert list(found.frame) == ["ward", "months", "event", "age"]
    assert cells(found.frame)["ward"] == ["East", "East", "East", "", "West", "West"]
    assert "row 6, 7 and 10" in found.notes[0]


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_labels_from_statistics_packages(suffix, tmp_path):
    frame = FRAME.assign(q7=np.resize([1, 2, 3], 60))
    labels = {"q7": {1: "Few", 2: "Some", 3: "Many"}, "event": {0: "Alive", 1: "Dead"}}
    write = getattr(pyreadstat, f"write_{suffix}")
    write(frame, tmp_path / f"c.{suffix}", column_labels={"q7": "Spider naevi"}, variable_value_labels=labels)
    cohort = hlpl.read_cohort(tmp_path / f"c.{suffix}", event_value=1)
    naevi, _ = variable(cohort, "q7")
    assert (naevi.label, naevi.levels) == ("Spider naevi", ("Few", "Some", "Many"))
    assert cohort.outcome.events == FRAME["event"].sum()


def test_sas_transport(tmp_path):
    pyreadstat.write_xport(FRAME, tmp_path / "c.xpt", column_labels={"marker": "A marker"})
    assert variable(hlpl.read_cohort(tmp_path / "c.xpt"), "marker")[0].label == "A marker"


def test_sheets_are_chosen_by_name_or_number():
    content = workbook({"First": FRAME, "Second": FRAME[:40]})
    assert [len(read("b.xlsx", content, sheet=sheet)) for sheet in (None, "Second", 2)] == [60, 40, 40]
    with pytest.raises(hlpl.InputError, match="'First' and 'Second'"):
        read("b.xlsx", content, sheet="Third")


def test_no_header_and_repeated_headers():
    assert len(read("c.csv", BODY, time="column_1", event="column_2", time_unit="months")) == 60
    assert [v.name for v in read("c.csv", TEXT.replace("age", "marker")).variables][:2] == ["marker", "marker (2)"]


def test_record_numbers_keep_their_zeros():
    assert read("c.csv", FRAME.assign(mrn=[f"{n:05d}" for n in range(60)]).to_csv(index=False)).ids[7] == "00007"


def far_cell():
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "x"), sheet.write("XFD1048576", "x")
    return buffer.getvalue()


def zip_bomb():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("[Content_Types].xml", bytes(MAX_BYTES + 1))
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("c.csv", lambda: b"", "is empty"),
        ("c.csv", lambda: HEADER, "no rows"),
        ("c.csv", lambda: np.random.default_rng(0).bytes(5000), "not a table"),
        ("c.csv", lambda: TEXT[:-12], "cut off"),
        ("c.csv", lambda: TEXT.replace("red", "red,dark", 1), "has 6 cells"),
        ("c.csv.gz", lambda: SAVED["packed.csv.gz"][:-40], "damaged"),
        ("c.xlsx", lambda: SAVED["book.xlsx"][:3000], "damaged"),
        ("c.sav", lambda: TEXT, "damaged"),
        ("c.parquet", lambda: SAVED["table.parquet"][:-20], "damaged"),
        ("c.csv.gz", lambda: gzip.compress(bytes(10**7), 1) * 400, "once unpacked"),
        ("c.xlsx", zip_bomb, "once unpacked"),
        ("c.xlsx", far_cell, "the limit is"),
        ("c.csv", lambda: "a,b\n" + "1,2\n" * 1_100_000, "the limit is 1,000,000"),
        ("c.csv", lambda: ("1," * 11_000 + "1\n") * 3, "the limit is 10,000"),
    ],
)
def test_bad_files_are_refused_with_the_cause(name, content, message):
    with pytest.raises(hlpl.InputError, match=message):
        read(name, content())


@pytest.mark.parametrize(
    ("name", "options", "counts"),
    [
        ("tcga_lihc_cbioportal.txt", {}, (376, 132)),
        ("tcga_lihc_biotab.txt", {}, (375, 91)),
        ("tcga_lihc_cell2017.xlsx", {"time_unit": "days"}, (196, 101)),
        ("waw_tace.csv", {"time_unit": "days"}, (233, 170)),
        ("GSE14520_Extra_Supplement.txt.gz", {}, (242, 96)),
        ("uci_hcc.csv", {"event": "Class", "event_value": 0}, (165, 63)),
        ("uci_hcc_words.csv", {"timed": False}, (165, 63)),
        ("uci_hcc_headerless.txt", {"event": "column_50", "event_value": 0}, (165, 63)),
        ("tace_progression.xlsx", {"time_unit": "days"}, (500, 484)),
    ],
)
def test_public_files(public, name, options, counts):
    cohort = hlpl.read_cohort(public / "raw" / name, **options)
    assert (len(cohort), cohort.outcome.events) == counts


def test_raw_tcga(public):
    cohort = hlpl.read_cohort(public / "raw" / "tcga_lihc_cbioportal.txt")
    assert cohort.summary == "376 patients, 132 deaths, median follow-up 27.2 months"
    banned = r"DFS_|TUMOR_STATUS|NEW_TUMOR_EVENT|_ADJUVANT|_NORM_RANGE_|_COLLECTION|SOURCE_SITE|_ID$|DATE|YEAR|EDITION"
    assert not cohort.predictors().filter(regex=banned).columns.tolist()
    assert variable(cohort, "VASCULAR_INVASION")[0].levels == ("None", "Micro", "Macro")
    assert np.nanmax(variable(cohort, "PLATELET_COUNT_PRERESECTION")[1]) < 1000


def test_clca_is_refused(public):
    with pytest.raises(hlpl.InputError, match=r"Only patients with the event have a time.*169"):
        hlpl.read_cohort(public / "raw" / "clca_patient.txt", join=public / "raw" / "clca_sample.txt")

import datetime

import numpy as np
import pandas as pd
import pytest

from hlpl_core import InputError, genes
from hlpl_core.cohort.files.opening import Upload
from hlpl_core.genes.geo import read_platform
from hlpl_core.genes.sheet import read_sheet
from hlpl_core.genes.simulator import simulation

MADE = simulation(genes=60, patients=15, cirrhotic=3)
MATRIX, SHEET = MADE.matrix, MADE.samples
EXPECTED = genes.apply(genes.read_expression(MATRIX)).table


def text(frame, **options):
    return Upload("matrix.txt", frame.to_csv(**options).encode())


def scores(source, **options):
    return genes.apply(genes.read_expression(source, **options)).table


def test_the_published_score_is_the_papers_formula_on_z_scores():
    z = MATRIX.sub(MATRIX.mean(axis=1), axis=0).div(MATRIX.std(axis=1), axis=0).T
    by_hand = z.eval(
        "5.4073771 + 1.3719809*TOP2A + 0.2961392*CDK1 - 0.2038940*CYP3A4 - 0.9653332*MASP2 - 0.5160775*EPHX2"
        "+ 1.4811425*HAO1 + 1.5722153*RACGAP1 - 0.7314920*GLYAT - 0.6738566*ADH1B - 1.1357714*CYP4A11"
    )
    np.testing.assert_allclose(EXPECTED["score"], by_hand)


LAYOUTS = {
    "csv": text(MATRIX),
    "samples in rows": text(MATRIX.T),
    "transposed frame": MATRIX.T,
    "R's short header": text(MATRIX, sep="\t", index_label=False),
    "decimal commas": text(MATRIX, sep=";", decimal=","),
    "linear": text(2**MATRIX),
    "old symbol": text(MATRIX.rename({"CDK1": "CDC2", "TOP2A": "Top2a"})),
    "cBioPortal": text(
        MATRIX.reset_index(names="Hugo_Symbol").assign(Entrez_Gene_Id=range(60)).iloc[:, np.r_[0, -1, 1:34]],
        sep="\t",
        index=False,
    ),
    "a column for each of 10,060 genes": text(
        MATRIX.T.join(pd.DataFrame(7.5, MATRIX.columns, [f"G{k}" for k in range(10_000)]))
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_scores(layout):
    pd.testing.assert_frame_equal(scores(LAYOUTS[layout]), EXPECTED)


def test_samples_named_by_numbers_keep_their_header():
    np.testing.assert_allclose(scores(text(MATRIX.set_axis(range(1, 34), axis=1)))["score"], EXPECTED["score"])


def test_outcomes_beside_the_genes_are_not_genes():
    wide = MATRIX.T.join(SHEET.set_index("sample")[["group", "os_months", "os_event", "age"]])
    data = genes.read_expression(wide, accept_groups=True)
    assert data.genes == list(MATRIX.index) and len(data.survival("Overall survival").outcome) == 15


def test_what_is_ambiguous_is_asked():
    anonymous = MATRIX.iloc[10:].rename_axis(None).set_axis(range(33), axis=1).add_prefix("c")
    with pytest.raises(InputError, match="--genes-in"):
        genes.read_expression(anonymous)
    assert len(genes.read_expression(anonymous, genes_in="rows")) == 33
    ratios = (2 ** (1.2 * MATRIX - 11)).clip(upper=20)
    with pytest.raises(InputError, match="--scale"):
        genes.read_expression(ratios)
    assert genes.read_expression(ratios, scale="linear").transform == "log2(x)"


def test_counts_become_log_counts_per_million():
    counts = (2**MATRIX).round()
    data = genes.read_expression(counts)
    np.testing.assert_allclose(data.to_frame(), np.log2(1e6 * counts / counts.sum() + 1))
    assert "read counts" in " ".join(data.notes) and "only 60 genes" in data.warnings[0]


def test_quantile_normalisation_is_advised_and_removes_a_shift():
    level = simulation(genes=600, patients=10, cirrhotic=0).matrix
    uneven = level + np.linspace(0, 3, 20)
    assert "quantile" in genes.read_expression(uneven).warnings[0]
    ordered = np.sort(genes.read_expression(uneven, quantile=True).values, axis=1)
    np.testing.assert_allclose(ordered, np.tile(ordered[0], (20, 1)), atol=0.1)  # tied values share a rank


def test_probes_are_averaged_and_need_the_right_platform():
    probes = pd.concat([MATRIX + 1, MATRIX - 1]).set_axis([f"{1000 + k}_at" for k in range(120)]).rename_axis("ID_REF")
    platform = pd.DataFrame({"ID": probes.index, "Gene Symbol": [*MATRIX.index] * 2})
    np.testing.assert_allclose(genes.read_expression(probes, platform=platform).to_frame(), MATRIX)
    with pytest.raises(InputError, match="look like probes"):
        scores(probes)
    with pytest.raises(InputError, match="lists only 5 of"):
        scores(probes, platform=platform.head())


def test_no_characteristic_of_a_series_overwrites_another():
    lines = [
        ("geo_accession", "GSM1", "GSM2"),
        ("source_name_ch1", "liver", "liver"),
        ("characteristics_ch1", "tissue: tumour", "stage: II"),
        ("characteristics_ch1", "stage:", "tissue: normal"),
        ("characteristics_ch1", "male", "female"),
        ("characteristics_ch1", "HBV", ""),
        ("characteristics_ch1", "tissue: frozen", "sample: B"),
        ("source_name_ch2", "pool", "pool"),
        ("characteristics_ch2", "tissue: reference", "tissue: reference"),
    ]
    head = "!Series_title\tx\n" + "".join(f'!Sample_{key}\t"{one}"\t"{two}"\n' for key, one, two in lines)
    assert read_sheet(Upload("series.txt", head.encode())).frame.fillna("").to_dict("list") == {
        "sample": ["GSM1", "GSM2"],
        "source": ["liver", "liver"],
        "tissue": ["tumour", "normal"],
        "stage": ["", "II"],
        "characteristics 3": ["male", "female"],
        "characteristics 4": ["HBV", ""],
        "tissue (2)": ["frozen", ""],
        "sample (2)": ["", "B"],
        "source (channel 2)": ["pool", "pool"],
        "tissue (channel 2)": ["reference", "reference"],
    }


def test_unk_is_a_gene():
    assert "UNK" in genes.read_expression(text(MATRIX.rename({"SIM1": "UNK"}))).genes
    for platform in (b"ID\tGene Symbol\n1_at\tUNK\n2_at\tNA\n", b"probe,symbol\n1_at,UNK\n2_at,NA\n"):
        assert read_platform(Upload("p.txt", platform)).symbols == {"1_at": "UNK", "2_at": ""}


def test_dates_are_restored_or_named(tmp_path):
    dated = MATRIX.rename({"SIM1": "2-Sep", "SIM2": "1-Mar", "SIM3": datetime.datetime(2021, 3, 7)})
    dated.to_excel(tmp_path / "m.xlsx", engine="xlsxwriter")
    data = genes.read_expression(tmp_path / "m.xlsx")
    assert {"SEPTIN2", "MARCHF7"} <= set(data.genes) and len(data.genes) == 59
    assert "'1-Mar'" in data.notes[-1]


def test_a_missing_gene_gives_no_score():
    with pytest.raises(InputError, match=r"lacks 2 .* HAO1 and GLYAT"):
        scores(MATRIX.drop(["GLYAT", "HAO1"]))
    gap = MATRIX.copy()
    gap.loc["CDK1", gap.columns[4]] = np.nan
    result = genes.apply(genes.read_expression(gap))
    assert np.flatnonzero(np.isnan(result.scores)).tolist() == [4]
    assert gap.columns[4] in result.warnings[0] and "CDK1" in result.warnings[0]


def test_groups_wait_for_the_user_and_non_tumor_is_no_tumor():
    sheet = SHEET.replace({"group": {"tumour": "Tumor", "non-tumour": "Non-Tumor"}})
    with pytest.raises(InputError, match=r"'Tumor' as tumour \(15\), 'Non-Tumor' as non-tumour \(15\)"):
        genes.apply(genes.read_expression(MATRIX, sheet)).diagnoses  # noqa: B018
    named = genes.read_expression(MATRIX, sheet, tumour="Tumor", non_tumour="Non-Tumor").groups
    assert [named[role].sum() for role in ("tumour", "non_tumour", "cirrhosis")] == [15, 15, 0]
    with pytest.raises(InputError, match="two groups"):
        genes.read_expression(MATRIX, sheet, tumour="Tumor", non_tumour="Tumor").groups  # noqa: B018


def test_the_sheet_is_matched_by_name_and_the_unmatched_are_listed():
    sheet = pd.concat([SHEET.iloc[:0:-1], pd.DataFrame({"sample": ["stray"], "group": ["tumour"]})])
    data = genes.read_expression(MATRIX, sheet, accept_groups=True)
    assert (data.sheet.only_in_matrix, data.sheet.only_in_sheet) == ((MATRIX.columns[0],), ("stray",))
    assert np.flatnonzero(data.groups["tumour"]).tolist() == list(range(1, 15))
    with pytest.raises(InputError, match="more than one row"):
        genes.read_expression(MATRIX, pd.concat([SHEET, SHEET.head(1)]))


def test_tcga_barcodes_find_their_patients():
    patients = [f"TCGA-AB-{1000 + k}" for k in range(15)]
    matrix = MATRIX.iloc[:, :30].set_axis([f"{p}-{kind}" for kind in ("01", "11") for p in patients], axis=1)
    clinical = pd.DataFrame({"PATIENT_ID": patients, "OS_MONTHS": range(1, 16), "OS_STATUS": "1:DECEASED"})
    data = genes.read_expression(matrix, clinical[::-1], accept_groups=True)
    assert data.survival("Overall survival").outcome.months.tolist() == list(range(1, 16))
    assert len(genes.apply(data).pairs.tumour) == 15


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"\x1f\x8b\x08broken", "damaged"),
        (b"!Series_title\tx\n!series_matrix_table_begin\nID_REF\tGSM1\n1\t2", "cut off"),
        (b"!Series_title\tx\n!series_matrix_table_begin\nID_REF\tGSM1\n!series_matrix_table_end", "holds no values"),
        (b"gene,a,a\nTOP2A,1.5,2.5\nCDK1,3.5,4.5\n", "repeated"),
        (b"gene,a,b\nTOP2A,high,low\nCDK1,low,high\n", "no expression values"),
        (b"TOP2A,CDK1\n1.5,2.5\n3.5,4.5\n", "names first"),
    ],
)
def test_bad_files_are_refused_with_their_cause(content, message):
    with pytest.raises(InputError, match=message):
        genes.read_expression(Upload("m.txt", content))

"""A download reaches the visitor who asked for it, and holds what they asked for."""

from driving import click, see, tab, upload
from samples import noise

from hlpl_ui.downloads import KEPT, Downloads


def download_cleaned_cohort(page):
    with page.expect_download() as started:
        page.get_by_role("button", name="Cleaned cohort").click()
    return started.value


def test_a_download_link_works_only_for_its_own_visitor(visit, app):
    owner = visit(app)
    owner.goto("/cohort")
    click(owner, "Use the resection demo")
    tab(owner, "Save")
    download = download_cleaned_cohort(owner)
    assert download.suggested_filename == "cleaned_cohort.csv"
    assert owner.request.get(download.url).body() == download.path().read_bytes()

    other = visit(app)
    assert other.request.get(download.url).status == 404  # with no cookie
    other.goto("/cohort")
    see(other, "Use the resection demo")
    assert other.request.get(download.url).status == 404  # with a cookie of their own

    click(owner, "Clear my work")
    click(owner, "Clear everything")
    assert owner.request.get(download.url).status == 404


def test_large_downloads_that_differ_in_one_cell_are_not_confused(visit, app, tmp_path):
    """Streamlit tells files of over 1 MiB apart by their length, start, middle and end alone."""
    cohort = noise(4000, 40, seed=0).round(6)
    pages = {value: visit(app) for value in (0.111111, 0.222222)}
    for value, page in pages.items():
        cohort.loc[1000, "x0"] = value
        cohort.to_csv(tmp_path / "cohort.csv", index=False)
        page.goto("/cohort")
        upload(page, tmp_path / "cohort.csv")
        see(page, "4,000 patients")
        tab(page, "Save")
    for value, page in pages.items():
        content = download_cleaned_cohort(page).path().read_bytes()
        assert len(content) > 2**20
        assert f",{value},".encode() in content.splitlines()[1001]


def test_only_the_latest_downloads_stay_in_memory():
    downloads = Downloads()
    tickets = [downloads.add(b"content") for _ in range(KEPT + 1)]
    assert downloads.get(tickets[0]) is None
    assert downloads.get(tickets[1]) == b"content"

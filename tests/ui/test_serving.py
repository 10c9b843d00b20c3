"""The app served to several people."""

import shutil
import subprocess
import sys
import urllib.request

import pytest
from driving import HLPL, click, free_port, idle, nav, running_app, see, tab, upload
from provider import running_provider
from samples import table

from hlpl_core.locations import site_folder
from hlpl_ui.access import is_admitted
from hlpl_ui.jobs import Job
from hlpl_ui.visits import Visits

SIGN_IN = """
[auth]
redirect_uri = "http://127.0.0.1:{port}/oauth2callback"
cookie_secret = "only-for-this-test-only-for-this-test"
client_id = "hlpl"
client_secret = "only-for-this-test"
server_metadata_url = "{provider}/.well-known/openid-configuration"
"""
ALLOW = '[hlpl]\nallow = ["*@example.org"]\nsubjects = ["listed"]'


@pytest.mark.parametrize(
    ("options", "fix"),
    [
        (["--host", "0.0.0.0"], "--no-sign-in"),
        (["--no-sign-in"], "Add --host"),
        (["--host", "127.0.0.1", "--sign-in", "anyone.toml"], "who may sign in"),
        (["--host", "127.0.0.1", "--sign-in", "empty.toml"], "under [auth]"),
        (["--host", "127.0.0.1", "--sign-in", "text.toml"], "subjects as a list"),
    ],
)
def test_an_unsafe_way_of_serving_is_refused(options, fix, tmp_path):
    (tmp_path / "anyone.toml").write_text(SIGN_IN)
    (tmp_path / "text.toml").write_text(SIGN_IN + '[hlpl]\nsubjects = "12345"')
    (tmp_path / "empty.toml").touch()
    run = subprocess.run([*HLPL, "app", *options], cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert run.returncode == 2 and fix in run.stderr


def test_streamlit_alone_does_not_serve_other_addresses(tmp_path):
    options = ["--server.address=127.0.0.2", "--server.headless=true", f"--server.port={free_port()}"]
    command = [sys.executable, "-m", "streamlit", "run", site_folder() / "app.py", *options]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert run.returncode == 2 and "hlpl app --host" in run.stderr


def test_a_request_from_another_page_is_refused(app):
    request = urllib.request.Request(app, headers={"Origin": "http://localhost:1"})
    with pytest.raises(urllib.error.HTTPError, match="403"):
        urllib.request.urlopen(request)


def test_an_abandoned_visit_frees_its_work_and_its_job():
    now = [0]
    visits = Visits(60, lambda: now[0])
    watched, abandoned = visits.workspace("a"), visits.workspace("b")
    abandoned.job = Job("Training")
    with visits.open_tab("a"):
        now[0] = 100
        visits.expire()
    now[0] = 150
    visits.expire()
    assert visits.workspace("a") is watched
    assert visits.workspace("b") is not abandoned and abandoned.job.state == "cancelled"


def test_another_account_at_the_same_browser_starts_afresh():
    visits = Visits(60)
    assert visits.workspace("a", "first") is not visits.workspace("a", "second")


def test_a_tab_from_before_a_sign_out_neither_sees_nor_clears_the_next_accounts_work():
    visits = Visits(60)
    visits.workspace("a", "first", opened=1)
    visits.sign_out("a", 2)
    second = visits.workspace("a", "second", opened=3)
    assert visits.workspace("a", "first", opened=1) is None
    assert visits.workspace("a", "second", opened=3) is second


def test_visitors_see_only_their_own_work_and_the_published_models(visit, tmp_path):
    (tmp_path / "models").mkdir()
    shutil.copy(site_folder() / "assets/tace.hlpl", tmp_path / "models/published.hlpl")
    with running_app(tmp_path, "--host", "127.0.0.1", HLPL_HOME=str(tmp_path)) as (address, _):
        pages = {name: visit(address) for name in ("north", "south")}
        for (name, page), size in zip(pages.items(), (130, 170), strict=True):
            table(size).to_csv(tmp_path / f"{name}.csv", index=False)
            page.goto("/cohort")
            upload(page, tmp_path / f"{name}.csv")
            see(page, f"{size} patients")
            nav(page, "Train")
        for page in pages.values():
            page.get_by_role("button", name="Train").click()
        for page, other in zip(pages.values(), reversed(pages), strict=True):
            see(page, "Model trained")
            tab(page, "Model card")
            see(page, "The card travels")
            assert not page.get_by_text("Add to my library").count()
            click(page, "Save the study")
            see(page, "It holds patient data")
            assert not page.get_by_text("Keep it saved").count()
            page.keyboard.press("Escape")
            nav(page, "Patient")
            page.get_by_role("combobox", name="Model").click()
            see(page, "(published)")
            assert other not in page.inner_text("body")
    assert [path.name for path in (tmp_path / "models").iterdir()] == ["published.hlpl"]


@pytest.mark.parametrize(
    ("claims", "allow", "admitted"),
    [
        ({"email": "A@Example.org", "email_verified": True}, "*@example.org", True),
        ({"email": "a@example.org", "email_verified": "true"}, "*@example.org", True),
        ({"email": "a@example.com", "email_verified": True}, "*@example.org", False),
        ({"email": "a@example.org", "email_verified": "false"}, "*@example.org", False),
        ({"email": "a@example.org"}, "*@example.org", False),
        ({"email": "a@example.org", "email_verified": False}, "*", False),
        ({"email_verified": True}, "*", False),
        ({"sub": "listed"}, "*@example.org", True),
        ({"sub": "LISTED"}, "*@example.org", False),
    ],
)
def test_an_account_needs_a_verified_address_or_a_listed_subject(claims, allow, admitted):
    assert is_admitted(claims, {"allow": [allow], "subjects": ["listed"]}) is admitted


def test_sign_in_admits_only_the_allowed_accounts(visit, tmp_path):
    port = free_port()
    with running_provider() as provider:
        (tmp_path / "in.toml").write_text(SIGN_IN.format(port=port, provider=provider.address) + ALLOW)
        with running_app(tmp_path, "--host", "127.0.0.1", "--sign-in", "in.toml", port=port) as (address, _):
            page = visit(address)

            def sign_in(subject, expected, **claims):
                provider.claims = {"sub": subject} | claims
                see(page, "Sign in to use HLPL")
                page.get_by_role("button", name="Sign in").click()
                see(page, expected)

            page.goto("/cohort")
            sign_in("unlisted", "no access here", email="first@example.org")
            see(page, "unlisted")
            assert not page.locator("input[type=file]").count()
            page.get_by_role("button", name="Sign out").click()
            sign_in("first", "For a clinician", email="first@example.org", email_verified=True)
            nav(page, "Cohort")
            click(page, "Use the resection demo")
            see(page, "227 patients")
            left_open = page.context.new_page()
            left_open.goto("/cohort")
            see(left_open, "227 patients")
            page.get_by_role("button", name="sign out").click()
            see(left_open, "You signed out in another tab")
            assert "hepatocellular.csv" not in left_open.inner_text("body")
            sign_in("listed", "See a finished study")
            idle(page)
            assert "hepatocellular.csv" not in page.inner_text("body")

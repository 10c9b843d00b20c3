"""The wheel, run from outside the checkout."""

import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from driving import nav, running_app, see

ROOT = Path(__file__).parent.parent
# The checkout's editable install is taken off the path, so that only the wheel's files can be found.
FROM_WHEEL = (
    "import sys; sys.path[:] = [{installed!r}] + [path for path in sys.path if path != {root!r}];"
    "import hlpl_core.cli as cli; assert cli.__file__.startswith({installed!r}); cli.main()"
)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([sys.executable, "-m", "pip", "wheel", *options, "--wheel-dir", folder, ROOT], check=True)
    wheel = next(folder.glob("hlpl-*.whl"))
    subprocess.run([sys.executable, "-m", "pip", "install", *options, "--target", folder / "lib", wheel], check=True)
    return sys.executable, "-c", FROM_WHEEL.format(installed=str(folder / "lib"), root=str(ROOT))


def test_the_wheel_trains_and_reports(installed, tmp_path):
    subprocess.run([*installed, "demo", "--out", "c.csv"], cwd=tmp_path, check=True)
    subprocess.run([*installed, "train", "c.csv", "--out", "m.hlpl", "--report", "r.html"], cwd=tmp_path, check=True)
    assert (tmp_path / "m.hlpl").stat().st_size and "227" in (tmp_path / "r.html").read_text()


def test_the_wheel_serves_its_pages_model_and_safe_settings(installed, visit, tmp_path):
    with running_app(tmp_path, program=installed) as (address, server):
        page = visit(address)
        page.goto("/")
        see(page, "For a clinician")
        nav(page, "Patient")
        see(page, "After resection")
        assert {link.laddr.ip for link in psutil.Process(server.pid).net_connections()} == {"127.0.0.1"}

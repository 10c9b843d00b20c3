"""Where things are: this machine, HLPL's own files, and the user's models and studies."""

import os
from importlib.util import find_spec
from pathlib import Path

import platformdirs

LOOPBACK = ("localhost", "127.0.0.1", "::1")


def site_folder() -> Path:
    """Where app.py, pages/ and assets/ are: beside the packages in a checkout, inside hlpl_ui in a wheel."""
    spec = find_spec("hlpl_ui")
    assert spec and spec.origin
    package = Path(spec.origin).parent
    return package / "site" if (package / "site").is_dir() else package.parent


def _home() -> Path:
    return Path(os.environ.get("HLPL_HOME") or platformdirs.user_data_dir("hlpl", appauthor=False))


def library_folder() -> Path:
    return _home() / "models"


def studies_folder() -> Path:
    """Where the studies that a user keeps saved are. They hold patient data."""
    return _home() / "studies"


def bundled_models() -> dict[str, Path]:
    """The models that come with HLPL."""
    return {name: path for name, path in named_models().items() if path.parent != library_folder()}


def named_models() -> dict[str, Path]:
    """The models that come with HLPL, then those in the library."""
    found: dict[str, Path] = {}
    for folder in (site_folder() / "assets", library_folder()):
        paths = sorted(folder.glob("*.hlpl"), key=lambda path: path.stem)
        found |= {path.stem: path for path in paths if path.stem not in found}
    return found

"""Where a workspace keeps the work of the Genes screens."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # the Bedside screens have a workspace too, and must load no training library
    from hlpl_ui.views.genes_bench import Bench


@dataclass
class GeneHistory:
    """Empty until a Genes screen is opened."""

    bench: "Bench | None" = None

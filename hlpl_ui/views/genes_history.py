"""The Genes screens' study as it is now, and the earlier ones that Undo returns to."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from threading import RLock
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hlpl_ui.views.genes_cohort import GeneCohort
    from hlpl_ui.views.genes_study import GeneStudy

_MOST_UNDOS = 10


class GeneHistory:
    """The only thing that the Genes screens change. Several tabs and a finishing job may do so at once."""

    def __init__(self) -> None:
        self._studies: deque[GeneStudy] = deque(maxlen=_MOST_UNDOS + 1)
        self._lock = RLock()

    @property
    def study(self) -> "GeneStudy":
        """The present study."""
        # Imported here, since the Bedside screens have a workspace too and must load no training library.
        from hlpl_ui.views.genes_study import GeneStudy

        with self._lock:
            if not self._studies:
                self._studies.append(GeneStudy())
            return self._studies[-1]

    @property
    def can_undo(self) -> bool:
        return len(self._studies) > 1

    @property
    def just_closed(self) -> bool:
        """Whether the last action closed a cohort."""
        with self._lock:
            return self.can_undo and len(self._studies[-1].cohorts) < len(self._studies[-2].cohorts)

    def do(self, action: Callable[..., "GeneStudy"], /, *arguments: Any, **options: Any) -> None:
        """Do `action`, a method of `GeneStudy`. One that fails or changes nothing leaves nothing to undo."""
        with self._lock:
            study = action(self.study, *arguments, **options)
            if study != self.study:
                self._studies.append(study)

    def edit(self, cohort_id: str, action: Callable[..., "GeneCohort"], /, *arguments: Any, **options: Any) -> None:
        """Do `action`, a method of `GeneCohort`, to that cohort."""
        self.do(lambda study: study.edit(cohort_id, action, *arguments, **options))

    def show(self, cohort_id: str) -> None:
        """Looking at another cohort is not a step to undo."""
        with self._lock:
            self._studies[-1] = replace(self.study, shown_id=cohort_id)

    def undo(self) -> None:
        """Return to the study before the last action."""
        with self._lock:
            if self.can_undo:
                self._studies.pop()

"""All that the Genes screens have open, as one immutable value. Each action gives a new one."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, Literal, Self

from hlpl_core.cohort.files.opening import Upload
from hlpl_core.errors import InputError
from hlpl_core.genes import PUBLISHED, Application, Discovery, Signature
from hlpl_core.genes.matrix import read_matrix
from hlpl_core.genes.settings import DiscoverySettings, ExpressionSettings
from hlpl_core.genes.sheet import read_sheet
from hlpl_core.genes.signature import parse_signature
from hlpl_core.genes.simulator import simulation
from hlpl_core.wording import unused_name
from hlpl_ui.views.genes_cohort import GeneCohort, Result

Source = Literal["published", "discovered", "file"]
_MOST_COHORTS = 8


@dataclass(frozen=True)
class GeneStudy:
    """Actions name a cohort by its ID, since a click may come from a screen that is out of date."""

    cohorts: tuple[GeneCohort, ...] = ()
    shown_id: str = ""
    search_settings: DiscoverySettings = field(default_factory=DiscoverySettings)
    source: Source = "published"  # of the chosen signature
    discovered: Signature | None = None
    loaded: Signature | None = None
    cut: str = "median"

    def find(self, cohort_id: str) -> GeneCohort | None:
        """The cohort with that ID, unless it has been closed."""
        return next((cohort for cohort in self.cohorts if cohort.id == cohort_id), None)

    @property
    def shown(self) -> GeneCohort:
        """The cohort on screen. One must be open."""
        return self.find(self.shown_id) or self.cohorts[0]

    @property
    def signatures(self) -> dict[Source, Signature]:
        """Those that can be chosen."""
        offered: dict[Source, Signature | None]
        offered = {"published": PUBLISHED, "discovered": self.discovered, "file": self.loaded}
        return {source: signature for source, signature in offered.items() if signature}

    @property
    def signature(self) -> Signature:
        return self.signatures[self.source]

    @property
    def held_out(self) -> Application | None:
        """The chosen signature's held-out scores, while the cohort that it was discovered in is open."""
        chosen = self.signature
        for cohort in self.cohorts:
            if cohort.last_success:
                discovery = cohort.last_success.value
                found = discovery.signature
                # By content, since the signature may have been saved and opened again.
                if found.fingerprint == chosen.fingerprint and found.weights == chosen.weights:
                    return discovery.held_out
        return None

    def open(self, upload: Upload) -> Self:
        """With one more expression matrix, which is shown."""
        return self._add(GeneCohort(read_matrix(upload)))

    def open_demo(self) -> Self:
        """Each demo has other patients, so that a second can test what was found in the first."""
        taken = {cohort.name for cohort in self.cohorts}
        demos = (simulation(seed=seed) for seed in count())
        matrix, sheet = next(demo for demo in demos if f"{demo.name}.csv" not in taken).files()
        settings = ExpressionSettings(accept_groups=True, responder=("responder",))
        return self._add(GeneCohort(read_matrix(matrix), read_sheet(sheet), settings=settings))

    def _add(self, cohort: GeneCohort) -> Self:
        if len(self.cohorts) >= _MOST_COHORTS:
            raise InputError(f"{_MOST_COHORTS} expression cohorts are open already. Close one first.")
        # A second file of one name is numbered, so that every screen and report tells the two apart.
        name = unused_name(cohort.name, [other.name for other in self.cohorts])
        cohort = replace(cohort, matrix=replace(cohort.matrix, name=name)).read()
        return replace(self, cohorts=(*self.cohorts, cohort), shown_id=cohort.id)

    def close(self, cohort_id: str) -> Self:
        """Without that cohort and its results. Closing it again changes nothing."""
        return replace(self, cohorts=tuple(cohort for cohort in self.cohorts if cohort.id != cohort_id))

    def edit(self, cohort_id: str, action: Callable[..., GeneCohort], /, *arguments: Any, **options: Any) -> Self:
        """With `action`, a method of `GeneCohort`, done to that cohort."""
        before = self.find(cohort_id)
        if before is None:
            raise InputError("That cohort has been closed, so nothing was changed. Open its file again to go on.")
        after = action(before, *arguments, **options)
        return replace(self, cohorts=tuple(after if cohort is before else cohort for cohort in self.cohorts))

    def with_search(self, cohort_id: str, search: Result[Discovery]) -> Self:
        """Only a search that finds a signature replaces the discovered one."""
        study = self.edit(cohort_id, GeneCohort.with_search, search)
        return replace(study, discovered=search.value.signature) if search.value.found else study

    def with_search_settings(self, **changes: Any) -> Self:
        """`changes` are fields of `DiscoverySettings`."""
        return replace(self, search_settings=self.search_settings.changed(**changes))

    def with_cut(self, cut: str) -> Self:
        """With another rule for splitting the scores into high and low."""
        return replace(self, cut=cut)

    def choose(self, source: Source) -> Self:
        """With one of `signatures` chosen. One that is no longer on offer changes nothing."""
        return replace(self, source=source) if source in self.signatures else self

    def choose_discovered(self, signature: Signature) -> Self:
        """With this signature chosen, though a later search in another cohort may have found one too."""
        return replace(self, discovered=signature, source="discovered")

    def load_signature(self, upload: Upload) -> Self:
        """With a saved signature opened and chosen."""
        return replace(self, loaded=parse_signature(upload.content, upload.name), source="file")

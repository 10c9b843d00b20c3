"""The values that a score reads, and what follows from them without any published rule."""

from collections.abc import Mapping
from functools import reduce

import numpy as np

from hlpl_core.arrays import Bools, Floats, as_floats
from hlpl_core.clinical.dictionary import CONCEPTS
from hlpl_core.clinical.scores.inputs import FLAG, INPUTS
from hlpl_core.clinical.scores.quantities import Condition, Quantity, tidy
from hlpl_core.errors import InputError


class ScoreInputs:
    def __init__(self, values: Mapping[str, Floats]) -> None:
        self._values = {key: as_floats(column) for key, column in values.items()}
        shapes = {column.shape for column in self._values.values()} or {(0,)}
        if len(shapes) > 1 or len(shape := shapes.pop()) != 1:
            raise InputError("Give each score input as a list of values, one per patient and all of one length.")
        self._blank = np.full(shape, np.nan)
        self.read: set[str] = set()
        self.faults: list[str] = []  # why values were set aside

    def __getitem__(self, key: str) -> Quantity:
        entry = INPUTS[key]
        self.read.add(key)
        given = tidy(self._values.get(key, self._blank))
        if entry.default is not None:
            given = np.where(np.isnan(given), entry.default, given)
        # The dictionary's limits are the wider ones: a cohort may hold a child, or an AFP of 0.
        least, most = (entry if entry.levels else CONCEPTS.get(key, entry)).possible
        usable = (given >= least) & (given <= most) & ((given == np.round(given)) | (not entry.whole))
        self._fault(~usable & ~np.isnan(given), f"{entry.label} was not used, because that value is not possible.")
        low = np.where(usable, given, 0)
        high = np.where(usable, given, most if entry.levels else np.inf)
        return Quantity(low, high, () if usable.all() else (key,)).named(entry.label, entry.unit, entry.levels)

    def in_unit(self, key: str, name: str) -> Quantity:
        unit = CONCEPTS[key].find_unit(name)
        assert unit
        return (self[key] / unit.in_base).named(INPUTS[key].label, name, digits=4)

    def has(self, key: str) -> Condition:
        return self[key] > 0

    def tumours(self, count_key: str = "tumour_count", size_key: str = "tumour_size") -> tuple[Quantity, Quantity]:
        """The count and the largest diameter. If either is 0, so is the other."""
        count = self[count_key]
        size = self[size_key]
        none = (count.high == 0) | (size.high == 0)
        some = (count.low > 0) | (size.low > 0)
        clash = none & some
        self._fault(clash, "The number and size of tumours were not used, because only one of them is 0.")

        def reconciled(quantity: Quantity, key: str, least: float) -> Quantity:
            low = np.select([none, some], [0, np.maximum(quantity.low, least)], quantity.low)
            high = np.select([clash, none], [np.inf, 0], quantity.high)
            needs = () if (low == high).all() else (key,)
            return Quantity(low, high, needs).named(INPUTS[key].label, INPUTS[key].unit)

        return reconciled(count, count_key, 1), reconciled(size, size_key, 0)

    def burden(self, *keys: str) -> Quantity:
        count, size = self.tumours(*keys)
        return (count + size).named("Number plus largest size")

    def total_diameter(self) -> Quantity:
        """As given, or else between the largest diameter and that times the count."""
        (count, size) = self.tumours()
        given = self["total_diameter"]
        too_small = given.high < size.low
        self._fault(too_small, "The total diameter was not used, because it is less than the largest tumour.")
        needs = size.needs if count.single == 1 else ("total_diameter",)
        bounds = Quantity(size.low, tidy(count.high * size.high), needs)
        return given.where(given.known & ~too_small, bounds).named(INPUTS["total_diameter"].label, "cm")

    def any_of(self, whole_key: str, *part_keys: str) -> Condition:
        """A finding that may be recorded as a whole or by its parts."""
        whole = self.has(whole_key)
        parts = [self.has(key) for key in part_keys]
        yes = reduce(np.logical_or, [part.yes for part in parts], whole.yes)
        no = ~yes & (whole.no | reduce(np.logical_and, [part.no for part in parts]))
        return (
            Quantity(yes.astype(float), (~no).astype(float), (whole_key,)).named(INPUTS[whole_key].label, levels=FLAG)
            > 0
        )

    def part_of(self, whole_key: str, key: str) -> Condition:
        """A finding that is also ruled out when the wider finding is absent."""
        part = self[key]
        return part.where(part.known | ~self.has(whole_key).no, 0).named(INPUTS[key].label, levels=FLAG) > 0

    def macrovascular_invasion(self) -> Condition:
        return self.part_of("vascular_invasion", "macrovascular_invasion")

    def extrahepatic_spread(self) -> Condition:
        return self.any_of("extrahepatic_spread", "nodal_spread", "distant_spread")

    def advanced(self) -> Condition:
        return self.macrovascular_invasion() | self.extrahepatic_spread()

    def _fault(self, rows: Bools, message: str) -> None:
        if rows.any() and message not in self.faults:
            self.faults.append(message)

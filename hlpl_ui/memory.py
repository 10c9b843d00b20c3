"""A visitor's recent results. Streamlit's own caches are shared between visitors, and unbounded."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

Result = TypeVar("Result")


class Recent(OrderedDict[Any, Any]):
    most = 96

    def get(self, key: Any, default: Any = None) -> Any:
        try:
            return self[key]
        except KeyError:
            return default

    def __getitem__(self, key: Any) -> Any:
        self.move_to_end(key)
        return super().__getitem__(key)

    def __setitem__(self, key: Any, value: Any) -> None:
        super().__setitem__(key, value)
        while len(self) > self.most:
            del self[next(iter(self))]

    def remember(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        if (result := self.get(key)) is None:
            result = self[key] = compute()
        return result

"""A visitor's recent results. Streamlit's own caches are shared between visitors, and unbounded."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, MutableMapping
from threading import Lock
from typing import Any, TypeVar

Result = TypeVar("Result")
MOST = 96


class Recent(MutableMapping[Any, Any]):
    """Forgets the longest unused. Tabs, jobs and work done ahead share it, each from its own thread."""

    def __init__(self, most: int = MOST) -> None:
        self.most = most
        self._results = OrderedDict[Any, Any]()
        self._lock = Lock()

    def __getitem__(self, key: Any) -> Any:
        with self._lock:
            self._results.move_to_end(key)
            return self._results[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        with self._lock:
            self._results[key] = value
            self._results.move_to_end(key)
            while len(self._results) > self.most:
                self._results.popitem(last=False)

    def __delitem__(self, key: Any) -> None:
        with self._lock:
            del self._results[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.snapshot())

    def __len__(self) -> int:
        return len(self._results)

    def snapshot(self) -> dict[Any, Any]:
        """What is kept now, the most recently used last."""
        with self._lock:
            return dict(self._results)

    def remember(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        if (result := self.get(key)) is None:
            result = self[key] = compute()
        return result

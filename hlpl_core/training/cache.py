"""Keeping each stage's result under the data and the settings that it reads."""

from collections.abc import Callable, Hashable, MutableMapping
from typing import Any, Generic, TypeVar

from hlpl_core.protocols import Protocol
from hlpl_core.threads import one_thread

Cache = MutableMapping[Any, Any]
Result = TypeVar("Result")


class Stage(Generic[Result]):
    """A property of a `Pipeline` that is looked up in its cache, which other protocols and screens may share."""

    def __init__(self, compute: Callable[[Any], Result], reads: Callable[[Protocol], Hashable]) -> None:
        self.compute = compute
        self.reads = reads
        self.__doc__ = compute.__doc__

    def __get__(self, pipeline: Any, owner: type | None = None) -> Result:
        key = (pipeline.key, self.compute.__name__, self.reads(pipeline.protocol))
        if (result := pipeline.cache.get(key)) is None:
            with one_thread():
                result = pipeline.cache[key] = self.compute(pipeline)
        return result


def stage(reads: Callable[[Protocol], Hashable]) -> Callable[[Callable[[Any], Result]], Stage[Result]]:
    """Marks a pure method as a stage. `reads` gives the settings that its result depends on."""
    return lambda compute: Stage(compute, reads)

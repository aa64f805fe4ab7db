"""Work that costs about as much for many requests as for one is done for all that are waiting."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from anyio import Lock, to_thread

Item = TypeVar("Item")
Result = TypeVar("Result")


class Gathering(Generic[Item, Result]):
    """Runs `work` in a thread, on the items that came while it last ran. A lone item waits for no other."""

    def __init__(self, work: Callable[[Sequence[Item]], Sequence[Result]]) -> None:
        self._work, self._turn = work, Lock()
        self._waiting: dict[object, tuple[Item, list[Result]]] = {}

    async def __call__(self, item: Item) -> Result:
        key, answer = object(), list[Result]()
        self._waiting[key] = item, answer
        try:
            async with self._turn:
                if not answer:
                    await self._serve(dict(self._waiting))
            return answer[0]
        finally:
            self._waiting.pop(key, None)

    async def _serve(self, taken: dict[object, tuple[Item, list[Result]]]) -> None:
        """If it fails, the others stay waiting, and the next of them tries."""
        results = await to_thread.run_sync(self._work, [item for item, _ in taken.values()])
        for (key, (_, answer)), result in zip(taken.items(), results, strict=True):
            answer.append(result)
            self._waiting.pop(key, None)

"""Which things belong together, given pairs that do."""

from collections.abc import Hashable, Iterable, Iterator


def components(count: int, pairs: Iterable[tuple[int, int]]) -> list[int]:
    """For each of `count` things, the lowest index that a chain of pairs connects it to."""
    parent = list(range(count))

    def root(index: int) -> int:
        while parent[index] != index:
            parent[index] = parent[parent[index]]
            index = parent[index]
        return index

    for pair in pairs:
        low, high = sorted(map(root, pair))
        parent[high] = low
    return [root(index) for index in range(count)]


def sharing(keys: Iterable[Hashable]) -> Iterator[tuple[int, int]]:
    """Pairs of indices whose keys are equal. None and "" are equal to nothing."""
    first: dict[Hashable, int] = {}
    for index, key in enumerate(keys):
        if key is not None and key != "" and first.setdefault(key, index) != index:
            yield first[key], index

"""Edmonds' blossom search for augmenting paths. It touches only the part of the graph that it reaches."""

from collections import deque


class _Search:
    def __init__(self, links: list[list[int]], mate: list[int], root: int) -> None:
        self.links, self.mate = links, mate
        self.parent: dict[int, int] = {}
        self.base = {root: root}
        self.even, self.queue = {root}, deque([root])

    def _common_base(self, a: int, b: int) -> int:
        seen = {a := self.base[a]}
        while self.mate[a] >= 0:
            seen.add(a := self.base[self.parent[self.mate[a]]])
        while (b := self.base[b]) not in seen:
            b = self.parent[self.mate[b]]
        return b

    def _contract(self, a: int, b: int) -> None:
        stem, blossom = self._common_base(a, b), set()
        for vertex, child in ((a, b), (b, a)):
            while self.base[vertex] != stem:
                blossom |= {self.base[vertex], self.base[self.mate[vertex]]}
                self.parent[vertex], child = child, self.mate[vertex]
                vertex = self.parent[child]
        for vertex, base in self.base.items():
            if base in blossom:
                self.base[vertex] = stem
                if vertex not in self.even:
                    self.even.add(vertex)
                    self.queue.append(vertex)

    def free_end(self) -> int | None:
        while self.queue:
            vertex = self.queue.popleft()
            for other in self.links[vertex]:
                if self.base[vertex] == self.base.setdefault(other, other) or self.mate[vertex] == other:
                    continue
                if other in self.even:
                    self._contract(vertex, other)
                elif other not in self.parent:
                    self.parent[other] = vertex
                    if (partner := self.mate[other]) < 0:
                        return other
                    self.base.setdefault(partner, partner)
                    self.even.add(partner)
                    self.queue.append(partner)
        return None


def augment(links: list[list[int]], mate: list[int], root: int) -> set[int]:
    """Match the free vertex `root`, changing `mate` (-1 is free), and return an empty set.

    Where that cannot be done, return the vertices that could be left free in its place.
    """
    search = _Search(links, mate, root)
    end = search.free_end()
    if end is None:
        return search.even
    while end >= 0:
        previous = search.parent[end]
        mate[end], mate[previous], end = previous, end, mate[previous]
    return set()

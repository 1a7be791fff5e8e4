"""Checks that the source depends one way only, by its includes and by its calls.

    layers.py [SOURCE_FOLDER [OBJECT_FOLDER]]     launcher, and build/objects/launcher

A layer may use those below it. Folders, and modules (x.c with x.h), may form no cycle. The calls
are read from the built objects, since a header that several files share would hide them.
"""

import os
import re
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

LAYERS = "cli server ci call runners guard sandbox output audit policy state base".split()
INCLUDE = re.compile(r'\s*#\s*include\s*["<](.+?)[">]')


class Edge(NamedTuple):
    """Both files are relative to the source folder."""

    user: Path
    used: Path
    text: str


Graph = dict[str, dict[str, Edge]]


def includes(source: Path, files: list[Path]) -> Iterator[Edge]:
    known = set(files)
    for file in files:
        for number, line in enumerate((source / file).read_text("utf-8").split("\n"), 1):
            if match := INCLUDE.match(line):
                places = (file.parent / match[1], match[1], os.path.relpath(match[1], source.name))
                paths = (Path(os.path.normpath(place)) for place in places)
                if used := next((path for path in paths if path in known), None):
                    yield Edge(file, used, f"{file}:{number} includes {used}")


def calls(objects: Path, files: list[Path]) -> Iterator[Edge]:
    sources = {str(objects / file.with_suffix(".o")): file for file in files if file.suffix == ".c"}
    for name in sources:
        if not os.path.exists(name):
            sys.exit(f"layers: {name} is missing; run `make` first")
    command = ["nm", "--extern-only", "--portability", "--print-file-name", *sources]
    table = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    symbols = re.findall(r"^(.+): (\S+) (\S)", table, re.MULTILINE)
    owners = {symbol: sources[name] for name, symbol, kind in symbols if kind not in "Uvw"}
    for name, symbol, kind in symbols:
        if kind in "Uvw" and symbol in owners:
            user, used = sources[name], owners[symbol]
            yield Edge(user, used, f"{user} uses {symbol} of {used}")


def upward(edges: list[Edge]) -> Iterator[str]:
    for user, used, text in edges:
        lower, upper = user.parts[0], used.parts[0]
        if LAYERS.index(upper) < LAYERS.index(lower):
            yield (
                f"{text}, but {upper}/ is above {lower}/; move what both need down to {lower}/ "
                f"or below, or let {upper}/ pass it in"
            )


def graph_of(edges: list[Edge], node: Callable[[Path], str]) -> Graph:
    graph: Graph = {}
    for edge in edges:
        if node(edge.user) != node(edge.used):
            graph.setdefault(node(edge.user), {}).setdefault(node(edge.used), edge)
    return graph


def shortest_cycle(graph: Graph, start: str) -> list[str]:
    """Its nodes, with `start` at both ends; or none."""
    paths, seen = deque([[start]]), set()
    while paths:
        path = paths.popleft()
        for node in graph.get(path[-1], {}):
            if node == start:
                return path + [node]
            if node not in seen:
                seen.add(node)
                paths.append(path + [node])
    return []


def cycles(graph: Graph) -> Iterator[str]:
    """At least one through each node that is on any, the shortest first."""
    shown: set[str] = set()
    for cycle in sorted((shortest_cycle(graph, node) for node in graph), key=len):
        if not shown.issuperset(cycle):
            shown.update(cycle)
            steps = "".join(f"\n    {graph[a][b].text}" for a, b in zip(cycle, cycle[1:]))
            yield (
                f"cycle {' -> '.join(cycle)}; move what they share into a module below them, "
                f"or pass it in as an argument{steps}"
            )


def find_problems(source: Path, objects: Path) -> list[str]:
    files = sorted(path.relative_to(source) for path in source.rglob("*.[ch]"))
    if not files:
        return [f"{source} holds no C files; name the source folder"]
    if strays := [file for file in files if file.parts[0] not in LAYERS]:
        return [f"{file} is in no layer; move it to one of {', '.join(LAYERS)}" for file in strays]
    edges = [*includes(source, files), *calls(objects, files)]
    problems = list(upward(edges))
    # A cycle through two layers has an edge that points up, and that is the one to remove.
    edges = [edge for edge in edges if edge.user.parts[0] == edge.used.parts[0]]
    for depth in range(2, max(len(file.parts) for file in files)):
        problems += cycles(graph_of(edges, lambda file: "/".join(file.parent.parts[:depth]) + "/"))
    problems += cycles(graph_of(edges, lambda file: str(file.with_suffix(""))))
    return list(dict.fromkeys(problems))


def main(source: str = "launcher", objects: str = "build/objects/launcher") -> int:
    problems = find_problems(Path(source), Path(objects))
    for problem in problems:
        print(f"layers: {problem}", file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

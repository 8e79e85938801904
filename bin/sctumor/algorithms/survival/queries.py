"""Removals as the paper writes them: T - a, and T - (a + b)."""

import re

from sctumor.schema.labels import normalize_label


def _parse_group_sum(text: str, groups: dict[str, str]) -> list[str] | None:
    """The groups that `text` joins with +. A name may hold a + itself, as HER2+ does."""
    if (label := normalize_label(text)) in groups:
        return [groups[label]]
    for plus in re.finditer(r"\+", text):
        first = normalize_label(text[: plus.start()])
        if first in groups and (rest := _parse_group_sum(text[plus.end() :], groups)):
            return [groups[first], *rest]
    return None


def parse_queries(text: str | None, groups: list[str]) -> tuple[list[tuple[str, ...]], list[str]]:
    """Each single group, then the sets that `text` asks for; and a message for each invalid query."""
    keys, problems = {normalize_label(name): name for name in groups}, []
    queries: list[tuple[str, ...]] = [(name,) for name in groups]
    for query in filter(None, map(str.strip, (text or "").split(";"))):
        body = re.sub(r"^T\s*[-\u2212\u2013]\s*", "", query, flags=re.IGNORECASE)
        members = (
            _parse_group_sum(body, keys)
            or _parse_group_sum(body.removeprefix("(").removesuffix(")"), keys)
            or _parse_group_sum(query, keys)
        )
        if members is None:
            problems.append(f"The query '{query}' is not T - a or T - (a + b) of the groups {', '.join(groups)}.")
        elif len(set(members)) == len(groups):
            problems.append(f"The query '{query}' removes the whole tumor.")
        elif (removed := tuple(name for name in groups if name in members)) not in queries:
            queries.append(removed)
    return queries, problems


def format_query(removed: tuple[str, ...]) -> str:
    return f"T - {removed[0]}" if len(removed) == 1 else f"T - ({' + '.join(removed)})"

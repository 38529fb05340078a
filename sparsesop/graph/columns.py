"""What the names of columns and attributes say: which are the ends, and which is the weight."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from sparsesop.arguments import is_whole
from sparsesop.errors import InputError

CURRENCIES = "$€£¥₹"
_END_PAIRS = (
    ("source", "target"), ("from", "to"), ("src", "dst"), ("src", "dest"), ("src", "tgt"),
    ("src", "trg"), ("source", "destination"), ("source", "dest"), ("origin", "destination"),
    ("origin", "dest"), ("start", "end"), ("tail", "head"), ("init", "term"), ("u", "v"),
    ("citing", "cited"), ("sender", "receiver"), ("sender", "recipient"), ("parent", "child"),
    ("follower", "followee"), ("row", "col"), ("row", "column"),
)  # fmt: skip
_END_FILLERS = {"node", "id", "vertex", "name", "index"}
_COST_WORDS = {
    "cost", "costs", "distance", "distances", "dist", "length", "len", "duration", "traveltime",
    "latency", "delay", "resistance", "impedance", "dissimilarity", "km", "kilometers",
    "kilometres", "miles", "meters", "metres", "hours", "minutes", "mins", "seconds", "secs",
    "price", "fare", "toll",
}  # fmt: skip
_COST_PHRASES = re.compile(r"(travel|flow|drive|driving|walk|walking|transit|trip) time")
_AFFINITY_WORDS = {
    "weight", "weights", "affinity", "similarity", "strength", "score", "confidence", "count",
    "counts", "frequency", "freq", "conductance", "probability", "rating",
}  # fmt: skip
_CODE_WORDS = {  # numbers under such a title identify or classify, and measure nothing
    "id", "fid", "osmid", "key", "index", "idx", "unnamed", "code", "label", "name", "type",
    "class", "category", "group", "layer",
}  # fmt: skip
_ROW_COUNTERS = {"", "id", "index", "edge id", "unnamed 0"}
_BARE_AFFINITIES = {"w", "value", "val", "n"}
_TIME_WORDS = {"time", "timestamp", "date", "datetime", "ts", "t", "year", "epoch", "unixtime"}
_DIRECTIONS = {"directed": True, "undirected": False, "mutual": False}


class Choice(NamedTuple):
    """The positions of the columns that hold a graph, and how its weights are meant."""

    source: int
    target: int
    weight: int | None
    kind: str
    notes: list[str]
    cost: int | None = None  # beside affinities in `weight`


def words(title: Any) -> list[str]:
    """Split a title into lower-case words.

    >>> words("FromNodeId"), words(" TRAVEL_TIME (min)"), words("node1")
    (['from', 'node', 'id'], ['travel', 'time', 'min'], ['node', '1'])
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(title))
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


def weight_kind(title: Any) -> str | None:
    """Return ``"cost"`` or ``"affinity"`` if a title says which, else None."""
    parts = words(title)
    if _AFFINITY_WORDS.intersection(parts) or " ".join(parts) in _BARE_AFFINITIES:
        return "affinity"
    if _COST_WORDS.intersection(parts) or _COST_PHRASES.search(" ".join(parts)):
        return "cost"
    return None


def is_time(title: Any) -> bool:
    """Return whether a title might be that of a timestamp."""
    return weight_kind(title) is None and not _TIME_WORDS.isdisjoint(words(title))


def titled(titles: Sequence[Any] | None, word: str) -> int | None:
    """Return the first column whose title is this one word, in any case."""
    return next((i for i, title in enumerate(titles or ()) if words(title) == [word]), None)


def stated_direction(cell: Any) -> bool | None:
    """Return whether a cell of Gephi's Type column says directed, or None if it says neither."""
    return _DIRECTIONS.get(str(cell).strip().casefold())


def named_ends(titles: Sequence[Any]) -> tuple[int, int] | None:
    """Return the columns whose titles mark them as source and target, if there are two."""
    bare = [re.sub("|".join(sorted(_END_FILLERS)), "", "".join(words(title))) for title in titles]
    for source, target in _END_PAIRS:
        if source in bare and target in bare:
            return bare.index(source), bare.index(target)
    split = [words(title) for title in titles]
    for source, target in _END_PAIRS[:11]:  # "Source airport" and "Destination airport"
        for position, parts in enumerate(split):
            twin = [target if part == source else part for part in parts]
            if source in parts and twin in split:
                return position, split.index(twin)
    return None


def twin_ends(titles: Sequence[Any]) -> tuple[int, int] | None:
    """Return the first two columns titled like ``id_1`` and ``id_2``, or ``A`` and ``B``."""
    joined = ["".join(words(title)) for title in titles]
    known = set(joined)
    for position, title in enumerate(joined):
        for one, two in ("12", "ab", "01"):
            if len(title) > 1 and title.endswith(one) and title[:-1] + two in known:
                return position, joined.index(title[:-1] + two)
    return None


def find_column(wanted: Any, titles: Sequence[Any] | None, width: int, origin: str) -> int:
    """Return the position of a column given by its title, in any case, or its position from 0."""
    if is_whole(wanted):
        if 0 <= int(wanted) < width:
            return int(wanted)
        raise InputError(f"{origin} has {width} columns, counted from 0, so none is {wanted}.")
    for spell in (str, lambda title: "".join(words(title))):
        found = [i for i, title in enumerate(titles or ()) if spell(title) == spell(wanted)]
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(f"{origin} has {len(found)} columns {wanted!r}. Give a position.")
    known = f"Its columns are {_listed(titles)}." if titles else "It has no header: give positions."
    raise InputError(f"{origin} has no column {wanted!r}. {known}")


def choose_columns(
    titles: Sequence[Any] | None,
    width: int,
    holds_numbers: Callable[[int], bool],
    columns: Sequence[Any] | None,
    weights: str | None,
    origin: str,
) -> Choice:
    """Choose the ends and the weight of a table, or ask where that would be a guess."""
    if width < 2:
        raise InputError(f"{origin} has one column, but an edge needs a source and a target.")
    notes = []
    weight = cost = None
    if columns is not None:
        source, target, *rest = (find_column(c, titles, width, origin) for c in columns)
        if len({source, target, *rest}) < len(columns):
            raise InputError(f"columns is {tuple(columns)!r}, which names one column twice.")
        weight = rest[0] if rest else None
    else:
        ends = titles and (named_ends(titles) or twin_ends(titles))
        source, target = ends or (0, 1)
        others = [column for column in range(width) if column not in (source, target)]
        if not ends:
            _refuse_unclear_ends(titles, width, holds_numbers, weights, origin)
            if titles and others:
                notes.append(f"took {titles[0]!r} and {titles[1]!r} as the ends")
        if weights != "ignore":
            weight = choose_weight(titles, others, holds_numbers, weights, origin)
        cost = titled(titles, "cost")
        if weights or weight is None or weight != titled(titles, "weight"):
            cost = None
        if titles and cost is not None:
            notes.append(settle_kind(titles[cost], None, origin)[1])
        used = (weight, cost, titled(titles, "type"))
        if unused := [titles[c] if titles else c for c in others if c not in used]:
            notes.append(f"ignored column{'s' * (len(unused) > 1)} {_listed(unused)}")
    if weight is None or weights == "ignore":
        if weights == "cost":
            notes.append("no weights were found, so every cost is 1")
        return Choice(source, target, None, "ignore", notes)
    kind, note = settle_kind(titles[weight] if titles else weight, weights, origin)
    return Choice(source, target, weight, kind, [note, *notes], cost)


def choose_weight(
    titles: Sequence[Any] | None,
    candidates: Sequence[int],
    holds_numbers: Callable[[int], bool],
    weights: str | None,
    origin: str,
) -> int | None:
    """Return the one candidate that is the weight, or None if none might be."""
    numeric = [column for column in candidates if holds_numbers(column)]
    if titles is None:
        return candidates[0] if len(candidates) == 1 or (candidates and numeric) else None
    named = [column for column in candidates if weight_kind(titles[column])]
    named = [column for column in named if weight_kind(titles[column]) == weights] or named
    for favourite in (["weight"], ["combined", "score"]):
        named = [column for column in named if words(titles[column]) == favourite] or named
    if len(named) > 1:
        named = [column for column in named if column in numeric] or named
    found = named or [column for column in numeric if not _is_code(titles[column])]
    if len(found) > 1:
        raise InputError(
            f"{origin}: the weight might be any of {_listed([titles[c] for c in found])}. Choose "
            f"with columns=(source, target, weight) (--columns), or pass weights='ignore'."
        )
    return found[0] if found else None


def settle_kind(title: Any, weights: str | None, origin: str) -> tuple[str, str]:
    """Return how a weight column is meant, and a note that says so."""
    if weights is None and is_time(title):
        raise timestamp_question(origin, f"column {title!r}")
    kind = weights or weight_kind(title) or "affinity"
    meaning = "costs (larger is farther)" if kind == "cost" else "affinities (larger is closer)"
    return kind, f"read {f'column {title}' if isinstance(title, int) else repr(title)} as {meaning}"


def timestamp_question(origin: str, column: str) -> InputError:
    """Return the error that asks what a column is."""
    return InputError(
        f"{origin}: {column} might be a timestamp or a weight. Pass weights='ignore' "
        "(--weights ignore) if it is a timestamp, else weights='cost' or weights='affinity'."
    )


def _refuse_unclear_ends(
    titles: Sequence[Any] | None,
    width: int,
    holds_numbers: Callable[[int], bool],
    weights: str | None,
    origin: str,
) -> None:
    """Refuse to take the first two columns as the ends when others might be."""
    if titles:
        counts_rows = width > 2 and " ".join(words(titles[0])) in _ROW_COUNTERS
        unclear = counts_rows or any(map(weight_kind, titles[:2]))
    else:
        unclear = width > 3 and not (
            weights == "ignore" and all(map(holds_numbers, range(2, width)))
        )
    if unclear:
        described = f"the columns {_listed(titles)}" if titles else f"{width} columns and no header"
        raise InputError(
            f"{origin} has {described}, so it is not clear which hold the edges. Choose with "
            "columns=(source, target) or (source, target, weight) (--columns), by name or by "
            "position from 0. If the file is an adjacency matrix, pass format='matrix' (--format)."
        )


def _is_code(title: Any) -> bool:
    return not (parts := words(title)) or not _CODE_WORDS.isdisjoint(parts)


def _listed(titles: Sequence[Any]) -> str:
    return ", ".join(repr(title)[:60] for title in titles[:12]) + ", ..." * (len(titles) > 12)

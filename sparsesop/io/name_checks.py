"""Names that show a table to have been damaged on its way through a spreadsheet or a script."""

from collections.abc import Collection, Container
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparsesop.graph import NodeNames
from sparsesop.graph.name_stores import Texts
from sparsesop.io.arrow import strings, to_numpy
from sparsesop.io.layout import SPREADSHEET_ERRORS, is_number
from sparsesop.io.source import Source

_INTEGER = r"^(0|-?[1-9]\d*)$"
_FLOAT = r"^-?\d+(\.0+|(\.\d+)?[eE][-+]\d+)$"  # as programs print whole numbers
MOST_COMPARED = 100_000  # more names than this were not typed by people


def check_spellings(texts: Collection[str], source: Source) -> None:
    """Refuse among distinct strings what `check_text_names` does."""
    _refuse_spreadsheet_errors(texts, source)
    if any("." in text or "+" in text for text in texts):
        names = NodeNames(sorted(texts))
        if _mostly_numbers(names):
            _check_numbers(names, source)


def check_text_names(names: NodeNames, source: Source) -> list[str]:
    """Refuse one number spelled two ways, and return notes on names that may not be as meant."""
    if names.kind != "text":
        return []
    _refuse_spreadsheet_errors(names, source)
    if not _mostly_numbers(names):
        return lookalikes(names, "names")
    if (integers := _check_numbers(names, source)).all():  # but too long for int64
        return []
    return [f"names are text, since {names[integers.argmin()]!r:.60} is not a plain integer"]


def _mostly_numbers(names: NodeNames) -> bool:
    sample = names[:: len(names) // 100 + 1]
    return 2 * sum(map(is_number, sample)) > len(sample)


def _check_numbers(names: NodeNames, source: Source) -> np.ndarray:
    """Refuse an integer that is also spelled as a float, and return which names are integers."""
    assert isinstance(names.store, Texts)
    texts = strings(names.store)
    integers, floats = (to_numpy(pc.match_substring_regex(texts, p)) for p in (_INTEGER, _FLOAT))
    if floats.any() and (integers | floats).all():
        values = to_numpy(texts.cast(pa.float64()))
        twice = np.flatnonzero(floats & np.isin(values, values[integers]))
        if twice.size:
            one, other = names[integers & (values == values[twice[0]])][0], names[twice[0]]
            raise source.fault(
                source.line_with(other),
                f"{other} and {one} are one number, but would be two names. Write it one way.",
            )
    return integers


def lookalikes(texts: Collection[str], what: str) -> list[str]:
    """Return a note if distinct strings differ only in case, width or a final full stop."""
    first: dict[str, str] = {}
    for text in texts if len(texts) <= MOST_COMPARED else ():
        other = first.setdefault(normalize("NFKC", text).casefold().rstrip("."), text)
        if other != text:
            return [f"kept apart {what} that look alike, such as {other!r:.60} and {text!r:.60}"]
    return []


def _refuse_spreadsheet_errors(cells: Container[str], source: Source) -> None:
    """Refuse what a failed formula leaves, which would otherwise pass for a name."""
    for error in SPREADSHEET_ERRORS:
        if error in cells:
            problem = f"{error} is a spreadsheet's error. Correct the cell or remove its row."
            raise source.fault(source.line_with(error), problem)

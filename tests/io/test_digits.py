"""The compiled parsing of numbers, against Python's."""

import random
from decimal import Decimal

import numpy as np
import pytest

import sparsesop as sop
from sparsesop.io import source
from sparsesop.io.arrow import string_buffers, strings
from sparsesop.io.digits import parse_decimals
from sparsesop.io.slices import Cells


def test_decimals_are_rounded_correctly_or_left():
    rng = random.Random(0)
    printed = [repr(rng.lognormvariate(0, 2)) for _ in range(5000)]
    printed += [f"{rng.lognormvariate(0, 2):.{rng.randint(6, 16)}{e}}" for e in "eE" * 1000]
    texts = [
        *printed,
        "1e5",
        "1e-5",
        "1.e-1",
        "5e0",
        "1e-999",
        "0" * 70 + "1.5",
        "9007199254740993",
        "0." + "0" * 22 + "1",
        "9" * 19,
        "0" * 30 + "1",
    ]
    for _ in range(5000):
        digits = "".join(rng.choices("0123456789", k=rng.randint(1, 21)))
        point = rng.randint(0, len(digits))
        low = rng.uniform(1, 10) * 10 ** rng.randint(-4, 18)
        tie = f"{(Decimal(low) + Decimal(np.nextafter(low, np.inf))) / 2:f}"
        texts += [digits, f"{digits[:point]}.{digits[point:]}", tie[: rng.randint(17, 21)]]
    others = [
        "",
        ".",
        "..",
        "1.2.3",
        "-1",
        *("e1", ".e-1", "1e", "1e-", "1e-1e1", "1e-.1", "1e--1"),
        "1234567.8.9",
        "123456789x",
        "1 ",
        "1/2",
        "1:2",
        "é",
    ]
    cells, values = Cells.from_arrow(strings(texts + others)), np.empty(len(texts + others))
    assert parse_decimals(cells.utf8, cells.bounds, values) == np.isnan(values).sum()
    assert np.isnan(values[len(texts) :]).all()
    assert np.isnan(values[: len(printed)]).mean() < 0.01
    assert all(np.isnan(v) or v == float(text) for v, text in zip(values, texts, strict=False))


@pytest.mark.parametrize("size", range(1, 22))
def test_counts_are_read_only_as_they_print(size):
    def read(text):
        out = np.empty(1, np.int64)
        return out[0] if Cells.from_arrow(strings([text])).read_counts(out, 0, 2**63 - 1) else None

    digits = "918273645546372819012"[:size]
    assert read(digits) == (int(digits) if size < 20 else None)
    assert read("9" * size) == (10**size - 1 if size < 19 else None)
    assert [read(text) for text in ("0" + digits, "-" + digits, digits + ":", "")] == [None] * 4


def test_a_column_s_bytes_are_its_own_alone():
    cells = Cells.from_arrow(strings(["x", "007", "12", "y"])).take(range(1, 3))
    for column in (cells.to_arrow(), strings(["x", "007", "12", "y"])[1:3]):
        utf8, offsets = string_buffers(column)
        assert (utf8.tobytes(), offsets.tolist()) == (b"00712", [0, 3, 5])


def test_padded_numbers_in_a_large_file(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "LARGE_FILE", 0)
    (path := tmp_path / "a.gr").write_text("p sp 3 2\na 001 002 3\na 002 003 3\nc words\n")
    assert sop.read_graph(path).n_edges == 2

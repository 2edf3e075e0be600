"""Columns of text, each handled whole."""

from collections.abc import Mapping
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workers.engine.device.arrays import Bytes, Ints

_SMALL_NUMBERS = 1 << 14
_LONG_BYTES = 2**19
"""Copying a longer column holds the GIL for more time than a turn at it costs."""


def join(pieces: list[pa.Array | str], separator: str = "", null: str = "") -> pa.Array:
    """Each row's pieces as one text, with numbers spelt out."""
    texts: list[pa.Array | str] = []
    for piece in pieces:
        if isinstance(piece, str) and texts and isinstance(texts[-1], str):
            texts[-1] += separator + piece  # each piece costs time in every row
        else:
            texts.append(piece if isinstance(piece, str) else as_text(piece))
    return pc.binary_join_element_wise(*texts, separator, null_handling="replace", null_replacement=null)


def as_text(column: pa.Array) -> pa.Array:
    """Most numbers are small, and looking one up takes less than half the time of spelling it."""
    is_whole = column.type == pa.int64() and not column.null_count
    if is_whole and column.to_numpy().view(np.uint64).max(initial=0) < _SMALL_NUMBERS:
        return pc.take(_small_numbers(), column, boundscheck=False)
    return column if is_text(column) else column.cast(pa.string())


@cache
def _small_numbers() -> pa.Array:
    return pa.array(np.arange(_SMALL_NUMBERS)).cast(pa.string())


def or_else(text: pa.Array, placeholder: str) -> pa.Array:
    """With the placeholder for each empty or null value."""
    if np.diff(text_offsets(text)).all() and not text.null_count:
        return text
    return pc.if_else(pc.equal(text, ""), placeholder, text).fill_null(placeholder)


def replace(replacements: Mapping[str, str], text: pa.Array) -> pa.Array:
    """Of ASCII characters, in their order."""
    for old in present("".join(replacements), text):
        text = pc.replace_substring(text, old, replacements[old])
    return text


def present(characters: str, text: pa.Array) -> list[str]:
    """Those that any row has. Scanning all at once is far quicker than asking each row, and mostly there are none."""
    if len(codes := np.frombuffer(text_view(text), np.uint8)) > _LONG_BYTES:
        lowest, highest = codes.min(), codes.max()
        characters = "".join(each for each in characters if lowest <= ord(each) <= highest)
    whole = codes.tobytes() if characters else b""
    return [each for each in characters if ord(each) in whole]


def is_text(column: pa.Array) -> bool:
    return bool(pa.types.is_string(column.type))


def text_offsets(text: pa.Array) -> np.typing.NDArray[np.int32]:
    return np.frombuffer(text.buffers()[1], np.int32, len(text) + 1, 4 * text.offset)


def text_view(text: pa.Array) -> memoryview:
    """All the values, end to end."""
    offsets = text_offsets(text)
    return memoryview(text.buffers()[2])[offsets[0] : offsets[-1]].cast("B")


def text_bytes(text: pa.Array) -> bytes:
    return bytes(text_view(text))


def strings(text: Bytes, offsets: Ints) -> pa.StringArray:
    large = pa.LargeStringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(text))
    return large.cast(pa.string())

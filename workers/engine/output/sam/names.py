"""Names as SAM allows them."""

from string import ascii_letters, digits

import pyarrow as pa
import pyarrow.compute as pc

from workers.engine.output.text import or_else, text_bytes

MAX_QUERY_NAME = 254

_NOT_IN_QUERY_NAME = r"[^!-?A-~]"
_NOT_IN_TARGET_NAME = r"^[*=]|[^0-9A-Za-z!#$%&*+./:;=?@^_|~-]"
_IN_ANY_NAME = f"{ascii_letters}{digits}!#$%&+./:;?^_|~-".encode()


def query_names(names: pa.Array) -> pa.Array:
    return or_else(pc.utf8_slice_codeunits(_legal(names, _NOT_IN_QUERY_NAME), 0, MAX_QUERY_NAME), "*")


def target_names(names: pa.Array) -> pa.Array:
    return or_else(_legal(names, _NOT_IN_TARGET_NAME), "_")


def _legal(names: pa.Array, forbidden: str) -> pa.Array:
    """One look at all the letters is far quicker than a search of each name."""
    is_plain = not text_bytes(names).translate(None, _IN_ANY_NAME)
    return names if is_plain else pc.replace_substring_regex(names, forbidden, "_")

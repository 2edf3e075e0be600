"""The registry: a new job kind is a folder, and its name here."""

from pkgutil import resolve_name

from workers.engine.contract.spec import Kind

_FOLDERS = ("kmers", "match", "screen", "filter", "align", "search", "compare")

KINDS: dict[str, Kind] = {name: resolve_name(f"{__package__}.{name}.spec:{name.upper()}") for name in _FOLDERS}

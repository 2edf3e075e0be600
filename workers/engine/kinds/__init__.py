"""The registry: a new job kind is a folder, and its name here."""

from collections.abc import Iterator, Mapping
from importlib import import_module

from workers.engine.contract.spec import Kind

_FOLDERS = ("kmers", "match", "screen", "filter", "align", "search", "compare")


class _Registry(Mapping[str, Kind]):
    """It loads a spec at first use, so that a command builds the models of its own kind alone."""

    def __getitem__(self, name: str) -> Kind:
        if name not in _FOLDERS:
            raise KeyError(name)
        kind: Kind = getattr(import_module(f"{__name__}.{name}.spec"), name.upper())
        return kind

    def __iter__(self) -> Iterator[str]:
        return iter(_FOLDERS)

    def __len__(self) -> int:
        return len(_FOLDERS)


KINDS = _Registry()

"""`python -m workers.engine.device.headers` writes each `.cu` file's constants where an editor can see them."""

from importlib import import_module
from pathlib import Path

from workers import engine
from workers.engine.device.launch import CudaModule

_ENGINE = Path(engine.__file__).parent
SOURCES = sorted(_ENGINE.rglob("*.cu"))


def modules_of(source: Path) -> list[CudaModule]:
    """Each set of constants that it is compiled with. They stand at the top level of its folder's `cuda.py`."""
    package = ".".join([engine.__name__, *source.parent.relative_to(_ENGINE).parts])
    values = vars(import_module(f"{package}.cuda")).values()
    found = [item for value in values for item in (value.values() if isinstance(value, dict) else [value])]
    return [item for item in found if isinstance(item, CudaModule) and item.path == source]


def main() -> None:
    for module in (modules_of(source)[0] for source in SOURCES):
        module.header_path.parent.mkdir(exist_ok=True)
        module.header_path.write_text(module.header)


if __name__ == "__main__":
    main()

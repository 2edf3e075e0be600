"""The two wheels: the whole of seqwarp, and the client alone."""

import subprocess
import sys
from importlib.metadata import PathDistribution, distribution
from pathlib import Path
from zipfile import ZipFile

import pytest
from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement

from tests.support.command import ROOT
from workers import __version__


def install(project, site):
    """As `pip install` would, by way of its source archive."""
    [archive] = SdistBuilder(str(project)).build(directory=str(site.parent))
    subprocess.run(["tar", "-xf", archive, "-C", site.parent], check=True)
    [wheel] = WheelBuilder(archive.removesuffix(".tar.gz")).build(directory=str(site.parent))
    with ZipFile(wheel) as files:
        files.extractall(site)
    return PathDistribution(next(site.glob("*.dist-info")))


def dependencies(package):
    for requirement in map(Requirement, package.requires or ()):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            yield (needed := distribution(requirement.name))
            yield from dependencies(needed)


def link_dependencies(package, site):
    """From this environment, so that no registry is needed."""
    for needed in dependencies(package):
        for top in {file.parts[0] for file in needed.files} - {"..", "__pycache__"}:
            if not (site / top).exists():
                (site / top).symlink_to(needed.locate_file(top))


def python(site, code):
    """With nothing else to import."""
    command = [sys.executable, "-I", "-S", "-c", f"import sys; sys.path.append({str(site)!r})\n{code}"]
    return subprocess.run(command, cwd=site.parent, capture_output=True, text=True)


@pytest.fixture
def site(tmp_path):
    return tmp_path / "site"


def test_the_client_needs_only_httpx_and_pydantic(site):
    client = install(ROOT / "client", site)
    assert (client.name, client.version, [*client.entry_points]) == ("seqwarp-client", __version__, [])
    assert {path.name for path in site.iterdir()} == {"seqwarp", f"seqwarp_client-{__version__}.dist-info"}
    assert (site / "seqwarp/py.typed").exists()
    link_dependencies(client, site)
    assert not {"fastapi", "numba", "numpy", "pyarrow", "redis"} & {path.name for path in site.iterdir()}
    done = python(site, "from seqwarp import *\nClient(key='any').close()\nTable(None, '', {}, []).to_pandas()")
    assert done.stderr.endswith("ImportError: to_pandas() needs pandas and pyarrow: pip install pandas pyarrow\n")


def test_the_whole_has_the_command_the_server_and_the_client(site):
    whole = install(ROOT, site)
    for package in "app", "seqwarp", "workers":
        sources = (path for path in Path(ROOT, package).rglob("*") if path.is_file() and path.suffix != ".pyc")
        assert [path for path in sources if not (site / path.relative_to(ROOT)).exists()] == []
    assert not [name for name in whole.requires if name.startswith("seqwarp")]
    link_dependencies(whole, site)
    [command] = whole.entry_points
    start = f"import {command.module}\nsys.argv[1:] = ['--version']\n{command.module}.{command.attr}()"
    done = python(site, f"from seqwarp import Client\n{start}")
    assert (done.stdout, done.stderr) == (f"seqwarp {__version__}\n", "")

import subprocess
import sys


def test_the_api_moves_arrow_to_the_shared_heap_and_its_workers_stay_off_it(monkeypatch):
    monkeypatch.delenv("ARROW_DEFAULT_MEMORY_POOL", raising=False)
    script = (
        "import os, app.cli.api, app.cli.serve, app.api.http.heap; app.api.http.heap.share_heap(); import pyarrow;"
        "print(pyarrow.default_memory_pool().backend_name, 'ARROW_DEFAULT_MEMORY_POOL' in os.environ)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "system False\n"


def test_no_format_picture_or_example_loads_numba_into_the_api():
    script = (
        "import sys; from pkgutil import resolve_name; from workers.engine.kinds import KINDS\n"
        "for kind in KINDS.values():\n"
        "    [*map(resolve_name, [kind.plot.plotter, kind.example.maker, *(each.writer for each in kind.formats)])]\n"
        "print('numba' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"

"""The real `seqwarp` command, run as a user runs it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
PATIENCE_SECONDS = 300  # a first job waits for its kernels to compile


class Seqwarp:
    """The real command, in a directory that holds the examples."""

    def __init__(self, directory):
        self.directory = directory
        for example in ROOT.glob("examples/*.f[aq]*"):
            shutil.copy(example, directory)
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("SEQWARP_")}
        self.env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
        self.env["SEQWARP_DATA_DIR"] = str(directory / "data")
        # Each test has its own notes of uploads, but all share the compiled kernels.
        user_cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
        self.env.setdefault("NUMBA_CACHE_DIR", str(user_cache / "numba"))
        self.env["XDG_CACHE_HOME"] = str(directory / "cache")

    def start(self, line, **options):
        options = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE) | options
        command = [sys.executable, "-m", "app", *line.split()]
        return subprocess.Popen(command, cwd=self.directory, env=self.env, **options)

    def __call__(self, line, *, stdin=b"", status=0):
        with self.start(line) as process:
            try:
                stdout, stderr = process.communicate(stdin, PATIENCE_SECONDS)
            finally:
                process.kill()
        assert process.returncode == status, stderr.decode()
        return subprocess.CompletedProcess(line, status, stdout, stderr.decode())

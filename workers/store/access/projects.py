"""What is set for each project. A project needs no making: it is the name that its keys carry."""

import base64
import json
import secrets
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import redis

from workers.settings import Settings
from workers.store.backends.database import Transaction, key, texts
from workers.store.errors import ConflictError
from workers.store.input.imports import Imports
from workers.store.records.keys import FIRST_PROJECT

_import_dirs = partial(key, "import-dirs")  # project: JSON
_webhook_secret = partial(key, "webhook-secret")  # project: text


def _new_webhook_secret() -> str:
    return f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"


class Projects:
    def __init__(self, client: redis.Redis, settings: Settings) -> None:
        self._redis, self._settings = client, settings

    def import_dirs(self, project: str) -> list[Path]:
        if project == FIRST_PROJECT:
            return list(self._settings.import_dirs)
        return [*map(Path, json.loads(self._redis.get(_import_dirs(project)) or "[]"))]

    def imports(self, project: str) -> Imports:
        return Imports(self.import_dirs(project), self._settings.data_dir)

    def set_import_dirs(self, tx: Transaction, project: str, folders: Sequence[Path]) -> None:
        if project == FIRST_PROJECT:
            raise ConflictError("the first project's import directories are set by SEQWARP_IMPORT_DIRS")
        tx.writes.set(_import_dirs(project), json.dumps([*map(str, folders)]))

    def webhook_secret(self, project: str) -> str:
        """Made when it is first needed."""
        name = _webhook_secret(project)
        while not (secret := self._redis.get(name)):
            self._redis.setnx(name, _new_webhook_secret())
        return texts([secret])[0]

    def replace_webhook_secret(self, tx: Transaction, project: str) -> str:
        secret = _new_webhook_secret()
        tx.writes.set(_webhook_secret(project), secret)
        return secret

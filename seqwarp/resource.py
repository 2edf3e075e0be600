"""What jobs, batches, files and references have in common."""

from datetime import datetime
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict

from seqwarp.connection import Connection, route


class Record(BaseModel):
    """Part of an answer. Fields that a newer server adds are kept."""

    model_config = ConfigDict(extra="allow", defer_build=True, serialize_by_alias=True)


class Resource(Record):
    """Something that the server keeps, as it last described it."""

    _collection: ClassVar[str]
    _shown: ClassVar[tuple[str, ...]]
    """The fields in its `repr`."""
    _connection: Connection

    id: str
    created_at: datetime

    @classmethod
    def _of(cls, connection: Connection, answer: object) -> Self:
        return cls.model_validate(answer, context=connection)

    @classmethod
    def _get(cls, connection: Connection, name: str) -> Self:
        return cls._of(connection, connection.request("GET", route(cls._collection, name)).json())

    def model_post_init(self, context: Any) -> None:
        self._connection = context

    def __repr_args__(self) -> list[tuple[str, object]]:
        return [(name, getattr(self, name)) for name in self._shown]

    def __str__(self) -> str:
        return repr(self)

    @property
    def _route(self) -> str:
        return route(self._collection, self.id)

    def _update(self, method: str, action: str = "", **options: Any) -> Self:
        """From the answer to a request."""
        answer = self._of(self._connection, self._connection.request(method, self._route + action, **options).json())
        vars(self).update(vars(answer))
        self.__pydantic_extra__ = (self.model_extra or {}) | (answer.model_extra or {})
        return self

    def delete(self) -> None:
        """Remove it from the server."""
        self._connection.request("DELETE", self._route)

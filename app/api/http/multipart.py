"""python-multipart's callbacks, as a stream of events that a coroutine can take at its own pace."""

from collections.abc import AsyncIterable, AsyncIterator
from typing import NamedTuple

from fastapi import HTTPException
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header


class PartStart(NamedTuple):
    field: str
    file_name: str | None


class PartEnd:
    pass


Event = PartStart | memoryview | PartEnd


def decode(text: bytes | bytearray) -> str:
    return text.decode(errors="replace")


class _Parser:
    def __init__(self, boundary: bytes) -> None:
        self._events: list[Event] = []
        self._headers: list[tuple[bytearray, bytearray]] = []
        self.complete = False
        self._parser = MultipartParser(
            boundary,
            {
                "on_header_begin": lambda: self._headers.append((bytearray(), bytearray())),
                "on_header_field": lambda data, start, end: self._headers[-1][0].extend(data[start:end]),
                "on_header_value": lambda data, start, end: self._headers[-1][1].extend(data[start:end]),
                "on_headers_finished": self._start_part,
                "on_part_data": lambda data, start, end: self._events.append(memoryview(data)[start:end]),
                "on_part_end": lambda: self._events.append(PartEnd()),
                "on_end": self._end,
            },
        )

    def feed(self, chunk: bytes) -> list[Event]:
        self._events = []
        self._parser.write(chunk)
        return self._events

    def _start_part(self) -> None:
        headers = {bytes(name.lower()): bytes(value) for name, value in self._headers}
        self._headers.clear()
        _, options = parse_options_header(headers.get(b"content-disposition"))
        if b"name" not in options:
            raise FormParserError("a part has no name")
        file_name = options.get(b"filename")
        self._events.append(PartStart(decode(options[b"name"]), None if file_name is None else decode(file_name)))

    def _end(self) -> None:
        self.complete = True


async def parse_form(body: AsyncIterable[bytes], boundary: bytes | None) -> AsyncIterator[Event]:
    try:
        if not boundary:
            raise FormParserError("its Content-Type has no boundary")
        parser = _Parser(boundary)
        async for chunk in body:
            for event in parser.feed(chunk):
                yield event
        if not parser.complete:
            raise FormParserError("it ends before its last boundary")
    except FormParserError as error:
        raise HTTPException(400, f"the multipart body is malformed: {error}") from error

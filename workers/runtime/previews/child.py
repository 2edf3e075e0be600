"""The process that reads the starts of files. It ends when it has been idle for a while, as it is large."""

from multiprocessing.connection import Connection

from workers.engine.device import open_device
from workers.engine.input.inspection.preview import preview

_IDLE_SECONDS = 300


def main(pipe: Connection) -> None:
    device = open_device("cpu", threads=1)
    while pipe.poll(_IDLE_SECONDS):
        head, limits = pipe.recv()
        pipe.send(preview(head, limits, device))

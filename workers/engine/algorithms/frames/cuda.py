"""The launcher for `frames.cu`. `interface` gives the contract."""

from pathlib import Path

from workers.engine.algorithms.frames.interface import SET_BITS, Reading
from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray
from workers.engine.device.launch import WARP_LANES, CudaModule
from workers.engine.input.alphabets import BASE_SETS

_TILE_LETTERS = 1024
_FRAMES = CudaModule(Path(__file__).with_name("frames.cu"), SET_BITS=SET_BITS, TILE_LETTERS=_TILE_LETTERS)


def read_words(
    device: Device,
    reading: Reading,
    letters: DeviceArray,
    records: DeviceArray,
    offsets: DeviceArray,
    codes: DeviceArray,
) -> None:
    _FRAMES.launch(
        "read_words",
        -(-len(letters) // _TILE_LETTERS) * WARP_LANES,
        unit=reading.unit,
        words=device.upload(reading.words),
        sets=device.upload(BASE_SETS),
        letters=letters,
        records=records,
        record_count=len(records) - 1,
        offsets=offsets,
        codes=codes,
    )

"""Frames in Numba, which `interface` defines."""

from workers.engine.algorithms.frames.interface import SET_BITS, Reading
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.device.jit import compiled
from workers.engine.input.alphabets import BASE_SETS

_TASK_LETTERS = 1 << 20


def read_words(device: Device, reading: Reading, letters: Bytes, records: Ints, offsets: Ints, codes: Bytes) -> None:
    def read_some(start: int) -> None:
        first, last = records.searchsorted([start, min(start + _TASK_LETTERS, len(letters))])
        own = offsets[2 * reading.unit * first :]
        _read_words(reading.unit, reading.words, BASE_SETS, letters, records[first : last + 1], own, codes)

    list(device.map(read_some, range(0, len(letters), _TASK_LETTERS)))


@compiled
def _read_words(
    unit: int, words: Bytes, sets: Bytes, letters: Bytes, records: Ints, offsets: Ints, codes: Bytes
) -> None:
    for record in range(len(records) - 1):
        bases, own = letters[records[record] : records[record + 1] - 1], offsets[2 * unit * record :]
        for phase in range(unit):
            count, back = divmod(len(bases) - phase, unit)
            forward, reverse = codes[own[phase] :], codes[own[unit + back] :]
            for place in range(count):
                word = 0
                for at in range(phase + place * unit, phase + (place + 1) * unit):
                    word = word << SET_BITS | sets[bases[at]]
                forward[place], reverse[count - 1 - place] = words[0, word], words[1, word]

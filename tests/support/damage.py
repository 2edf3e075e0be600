"""Damage that stays in one place, for fuzzing parsers."""

DAMAGED_BYTES = 4
_ABSURD = (b"\xff\xff\xff\xff", b"\xff\xff\xff\x7f", b"\0\0\0\0", b"\0\0\1\0", b"9999")


def damaged(rng, data, start):
    """From `start` on: a cut, a flipped bit, a few random bytes, an absurd length, or nothing but random bytes."""
    at = rng.randrange(start, len(data))
    match rng.choice(["cut", "flip", "flip", "random", "absurd", "noise"]):
        case "cut":
            return data[:at]
        case "noise":
            return data[:at] + rng.randbytes(200)
        case "flip":
            new = bytes([data[at] ^ 1 << rng.randrange(8)])
        case "random":
            new = rng.randbytes(rng.randint(1, DAMAGED_BYTES))
        case "absurd":
            new = rng.choice(_ABSURD)
    return data[:at] + new + data[at + len(new) :]

"""What the kernels that inflate gzip share with Python. `card` gives the method.

A token is a literal or a match: its length in the low half of a word, and in the high half the literal's
byte or the match's distance less one. A segment's tokens lie in runs, which are linked through the pool:

    | count | start of the next run | token ... |

A symbol is a byte of text in 16 bits. `MARKER | i` stands for byte i of the history before its segment.
"""

HISTORY_BYTES = 1 << 15
"""As far as a match can reach back."""
MARKER = 1 << 15

RUN_COUNT, RUN_NEXT, RUN_HEADER = range(3)
NO_RUN = (1 << 31) - 1

# Columns of a decoded segment. The last two are from the trailer of the member that it closes.
OUTCOME, OPENS_MEMBER, END_BIT, FIRST_RUN, TEXT_BYTES, STATED_CRC, STATED_SIZE, SEGMENT_COLUMNS = range(8)
# Outcomes. What is irregular may be invalid, or only too much for one warp.
IRREGULAR, POOL_FULL, CONTINUES_MEMBER, CLOSES_MEMBER = range(4)

MAX_SEGMENT_BYTES = 2 << 20
MAX_SEGMENT_TEXT = 32 << 20
MAX_SEGMENT_BLOCKS = 1024
"""These three bound one warp's time. zlib's blocks have at most 128 KiB, and 16 MiB of text."""
PADDING_BYTES = 8 << 10
"""Zeros after a window, so that a header or a round can be read before its end is checked."""

CRC_PIECE_BYTES = 1024

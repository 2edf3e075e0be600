// Written by `python -m workers.engine.device.headers`, from the constants in ../cuda.py.
#pragma once

[[maybe_unused]] constexpr int WARP_LANES = 32;
[[maybe_unused]] constexpr int BLOCK_THREADS = 128;
[[maybe_unused]] constexpr int LANE_PAIRS = 1;
[[maybe_unused]] constexpr int IS_LOCAL = 0;
[[maybe_unused]] constexpr int IS_BANDED = 0;
[[maybe_unused]] constexpr int STRIP_ROWS = 32;
[[maybe_unused]] constexpr int LOCAL = 0;
[[maybe_unused]] constexpr int GLOBAL = 1;
[[maybe_unused]] constexpr int CODE_SLACK = 64;
[[maybe_unused]] constexpr int MAX_TARGET_CODES = 32;
[[maybe_unused]] constexpr int TABLE_WORDS = 344;
[[maybe_unused]] constexpr int QUERY_OFFSET = 0;
[[maybe_unused]] constexpr int QUERY_LENGTH = 1;
[[maybe_unused]] constexpr int TARGET_OFFSET = 2;
[[maybe_unused]] constexpr int TARGET_LENGTH = 3;
[[maybe_unused]] constexpr int SCORE = 0;
[[maybe_unused]] constexpr int QUERY_END = 1;
[[maybe_unused]] constexpr int TARGET_END = 2;
[[maybe_unused]] constexpr int PLAIN_CODES = 4;
[[maybe_unused]] constexpr int PAD = 4;
[[maybe_unused]] constexpr int FULL_QUALITY = 40;
[[maybe_unused]] constexpr int DNA_CODES = 6;
[[maybe_unused]] constexpr int PROTEIN_CODES = 28;
[[maybe_unused]] constexpr int FIRST_PAIR = 0;
[[maybe_unused]] constexpr int PAIR_COUNT = 1;
[[maybe_unused]] constexpr int STRIPS = 2;
[[maybe_unused]] constexpr int SET_COLUMNS = 3;
[[maybe_unused]] constexpr int LOW_DIAGONAL = 4;
[[maybe_unused]] constexpr int HIGH_DIAGONAL = 5;
[[maybe_unused]] constexpr int BLOCK_STRIPS = 6;
[[maybe_unused]] constexpr int ROW_WIDTH = 7;
[[maybe_unused]] constexpr int ROWS_AT = 8;
[[maybe_unused]] constexpr int FIRST_STRIP = 12;
[[maybe_unused]] constexpr int SET_FIELDS = 13;
[[maybe_unused]] constexpr int ROW_BITS = 5;

#include "../../../device/prelude.cuh"

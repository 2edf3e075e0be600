// Written by `python -m workers.engine.device.headers`, from the constants in ../cuda.py.
#pragma once

[[maybe_unused]] constexpr int WARP_LANES = 32;
[[maybe_unused]] constexpr int BLOCK_THREADS = 128;
[[maybe_unused]] constexpr int IS_BANDED = 0;
[[maybe_unused]] constexpr int STRIP_ROWS = 32;
[[maybe_unused]] constexpr int LOCAL = 0;
[[maybe_unused]] constexpr int GLOBAL = 1;
[[maybe_unused]] constexpr int UNREACHED = -1073741824;
[[maybe_unused]] constexpr int CODE_SLACK = 64;
[[maybe_unused]] constexpr int QUERY_OFFSET = 0;
[[maybe_unused]] constexpr int QUERY_LENGTH = 1;
[[maybe_unused]] constexpr int TARGET_OFFSET = 2;
[[maybe_unused]] constexpr int TARGET_LENGTH = 3;
[[maybe_unused]] constexpr int TEXT_END = 4;
[[maybe_unused]] constexpr int SCORE = 0;
[[maybe_unused]] constexpr int QUERY_END = 1;
[[maybe_unused]] constexpr int TARGET_END = 2;
[[maybe_unused]] constexpr int QUERY_START = 3;
[[maybe_unused]] constexpr int TARGET_START = 4;
[[maybe_unused]] constexpr int MATCHES = 5;
[[maybe_unused]] constexpr int COLUMNS = 6;
[[maybe_unused]] constexpr int TEXT_BYTES = 7;
[[maybe_unused]] constexpr int FIRST_PAIR = 0;
[[maybe_unused]] constexpr int PAIR_COUNT = 1;
[[maybe_unused]] constexpr int LOW_DIAGONAL = 4;
[[maybe_unused]] constexpr int BLOCK_STRIPS = 6;
[[maybe_unused]] constexpr int ROW_WIDTH = 7;
[[maybe_unused]] constexpr int ROWS_AT = 8;
[[maybe_unused]] constexpr int TRACE_AT = 9;
[[maybe_unused]] constexpr int TRACE_WORDS = 10;
[[maybe_unused]] constexpr int SET_FIELDS = 13;

#include "../../../device/prelude.cuh"

// Written by `python -m workers.engine.device.headers`, from the constants in ../cuda.py.
#pragma once

[[maybe_unused]] constexpr int WARP_LANES = 32;
[[maybe_unused]] constexpr int BLOCK_THREADS = 128;
[[maybe_unused]] constexpr int TARGET = 0;
[[maybe_unused]] constexpr int QUERY = 1;
[[maybe_unused]] constexpr int LENGTH = 2;
[[maybe_unused]] constexpr int RUN_COLUMNS = 3;
[[maybe_unused]] constexpr int CLASS_BITS = 7;
[[maybe_unused]] constexpr int STEP = 2;
[[maybe_unused]] constexpr int ROWS_LEFT = 3;
[[maybe_unused]] constexpr int COLUMNS_LEFT = 4;
[[maybe_unused]] constexpr int ORIGIN_COLUMNS = 5;
[[maybe_unused]] constexpr int LANES = 32;
[[maybe_unused]] constexpr int LANE_ROWS = 4;
[[maybe_unused]] constexpr int STRIP_ROWS = 128;
[[maybe_unused]] constexpr int ZERO = 8388608;
[[maybe_unused]] constexpr int DROPPED = 1048576;
[[maybe_unused]] constexpr int BY_GAP = 8;
[[maybe_unused]] constexpr int FROM_ABOVE = 4;
[[maybe_unused]] constexpr int E_EXTENDS = 2;
[[maybe_unused]] constexpr int F_EXTENDS = 1;
[[maybe_unused]] constexpr int PAIR_WORD_BITS = 6;
[[maybe_unused]] constexpr int PAIR_QUERY_BITS = 34;
[[maybe_unused]] constexpr int UNKNOWN = 4;

#include "../../../device/prelude.cuh"

// Written by `python -m workers.engine.device.headers`, from the constants in ../cuda.py.
#pragma once

[[maybe_unused]] constexpr int WARP_LANES = 32;
[[maybe_unused]] constexpr int BLOCK_THREADS = 256;
[[maybe_unused]] constexpr int TABLE_CODES = 32;
[[maybe_unused]] constexpr int QUERY = 0;
[[maybe_unused]] constexpr int QUERY_AT = 1;
[[maybe_unused]] constexpr int TARGET_AT = 2;
[[maybe_unused]] constexpr int ANCHOR_SCORE = 3;
[[maybe_unused]] constexpr int NARROW_BAND = 32;
[[maybe_unused]] constexpr int WIDE_BAND = 256;
[[maybe_unused]] constexpr int SHORT_BAND = 64;
[[maybe_unused]] constexpr int DROPPED = -1073741824;
[[maybe_unused]] constexpr int PROMISING_PERCENT = 75;
[[maybe_unused]] constexpr int SCORE = 0;
[[maybe_unused]] constexpr int QUERY_START = 1;
[[maybe_unused]] constexpr int QUERY_END = 2;
[[maybe_unused]] constexpr int TARGET_START = 3;
[[maybe_unused]] constexpr int TARGET_END = 4;
[[maybe_unused]] constexpr int PAD = 4;
[[maybe_unused]] constexpr int XDROP_BLOCKS = 4;

#include "../../../device/prelude.cuh"

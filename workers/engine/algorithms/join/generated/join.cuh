// Written by `python -m workers.engine.device.headers`, from the constants in ../cuda.py.
#pragma once

[[maybe_unused]] constexpr int WARP_LANES = 32;
[[maybe_unused]] constexpr int BLOCK_THREADS = 256;
[[maybe_unused]] constexpr int WINDOW = 32;
[[maybe_unused]] constexpr int SEED_AT = 10;
[[maybe_unused]] constexpr int MAX_SPAN = 16;
[[maybe_unused]] constexpr int PLANES = 4;
[[maybe_unused]] constexpr int OTHER = 14;
[[maybe_unused]] constexpr int END = 15;
[[maybe_unused]] constexpr int VARIED_CLASSES = 7;
[[maybe_unused]] constexpr int COPY_PERCENT = 75;
[[maybe_unused]] constexpr int COPY_BIT = 31;
[[maybe_unused]] constexpr int HASH_HIGH = 1327217884;
[[maybe_unused]] constexpr int HASH_LOW = 1067793931;
[[maybe_unused]] constexpr int STRONG_MATCHES = 20;
[[maybe_unused]] constexpr int CENTRE = 4;
[[maybe_unused]] constexpr int REACH = 32;
[[maybe_unused]] constexpr int GOES_ON = 16;
[[maybe_unused]] constexpr int TABLE_CODES = 32;
[[maybe_unused]] constexpr int STEP_SCALE = 64;
[[maybe_unused]] constexpr int QUERY = 0;
[[maybe_unused]] constexpr int QUERY_AT = 1;
[[maybe_unused]] constexpr int TARGET_AT = 2;
[[maybe_unused]] constexpr int ANCHOR_SCORE = 3;
[[maybe_unused]] constexpr int PAD = 4;
[[maybe_unused]] constexpr int CODE_SLACK = 64;
[[maybe_unused]] constexpr int JOIN_BLOCKS = 4;

#include "../../../device/prelude.cuh"

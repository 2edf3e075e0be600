// Written by `python -m workers.engine.device.headers`, from the constants in ../cuda.py.
#pragma once

[[maybe_unused]] constexpr int WARP_LANES = 32;
[[maybe_unused]] constexpr int BLOCK_THREADS = 256;
[[maybe_unused]] constexpr int WORD_BASES = 32;
[[maybe_unused]] constexpr int MARGIN = 128;
[[maybe_unused]] constexpr int LOW = 0;
[[maybe_unused]] constexpr int HIGH = 1;
[[maybe_unused]] constexpr int BARRED = 2;
[[maybe_unused]] constexpr int SEEDS = 3;
[[maybe_unused]] constexpr int PLANES = 4;
[[maybe_unused]] constexpr int TARGET = 0;
[[maybe_unused]] constexpr int QUERY = 1;
[[maybe_unused]] constexpr int LENGTH = 2;
[[maybe_unused]] constexpr int SCORE = 3;
[[maybe_unused]] constexpr int UNKNOWN = 4;
[[maybe_unused]] constexpr int WORD = 11;
[[maybe_unused]] constexpr int SURE_BASES = 14;
[[maybe_unused]] constexpr int FLANK = 16;
[[maybe_unused]] constexpr int WINDOW = 64;
[[maybe_unused]] constexpr int BAND = 24;
[[maybe_unused]] constexpr int BAND_ROWS = 256;
[[maybe_unused]] constexpr int DEAD = -16777216;

#include "../../../device/prelude.cuh"

// Written by `python -m workers.engine.device.headers`, from the constants in ../cuda.py.
#pragma once

[[maybe_unused]] constexpr int WARP_LANES = 32;
[[maybe_unused]] constexpr int BLOCK_THREADS = 256;
[[maybe_unused]] constexpr int KEY_WORDS = 1;
[[maybe_unused]] constexpr int WORD_BASES = 32;
[[maybe_unused]] constexpr int ROW_BYTES = 16;
[[maybe_unused]] constexpr int OVERLAP_ROWS = 2;
[[maybe_unused]] constexpr int BIN_BASES = 6;
[[maybe_unused]] constexpr int TILE_KEYS = 1024;

#include "../../../device/prelude.cuh"

// Written by `python -m workers.engine.device.headers`, from the constants in ../cuda.py.
#pragma once

[[maybe_unused]] constexpr int WARP_LANES = 32;
[[maybe_unused]] constexpr int BLOCK_THREADS = 512;
[[maybe_unused]] constexpr int PAD = 4;
[[maybe_unused]] constexpr int GAPLESS = 0;
[[maybe_unused]] constexpr int FILTER = 1;
[[maybe_unused]] constexpr int GAPPED = 2;
[[maybe_unused]] constexpr int GAPLESS_CEILING = 2048;
[[maybe_unused]] constexpr int GAPPED_CEILING = 64000;
[[maybe_unused]] constexpr int FILTER_CODES = 21;
[[maybe_unused]] constexpr int SCAN = 0;
[[maybe_unused]] constexpr int HAS_PAIR_TABLE = 0;
[[maybe_unused]] constexpr int BORDER_VECTORS = 2;
[[maybe_unused]] constexpr int TILE_LANES = 8;
[[maybe_unused]] constexpr int SEGMENT_ROWS = 32;
[[maybe_unused]] constexpr int PART_ROWS = 8;
[[maybe_unused]] constexpr int WORD_LETTERS = 8;
[[maybe_unused]] constexpr int GAPPED_ZERO = 256;

#include "../../../device/prelude.cuh"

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
[[maybe_unused]] constexpr int LEFT_WORDS = 3;
[[maybe_unused]] constexpr int RIGHT_WORDS = 2;
[[maybe_unused]] constexpr int TARGET = 0;
[[maybe_unused]] constexpr int QUERY = 1;
[[maybe_unused]] constexpr int LENGTH = 2;
[[maybe_unused]] constexpr int SCORE = 3;
[[maybe_unused]] constexpr int BASE_MATCHES = 4;
[[maybe_unused]] constexpr int SEGMENT_COLUMNS = 8;
[[maybe_unused]] constexpr int ENTROPY_FACTOR = 3;
[[maybe_unused]] constexpr int WEAK_MATCH = 91;
[[maybe_unused]] constexpr int STRONG_MATCH = 100;
[[maybe_unused]] constexpr int TRANSITION = -31;
[[maybe_unused]] constexpr int TRANSVERSION = -114;
[[maybe_unused]] constexpr int WEAK_COMPLEMENT = -123;
[[maybe_unused]] constexpr int STRONG_COMPLEMENT = -125;
[[maybe_unused]] constexpr int BARRED_SCORE = -1000;

#include "../../../device/prelude.cuh"

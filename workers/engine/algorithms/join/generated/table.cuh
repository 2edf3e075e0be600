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
[[maybe_unused]] constexpr int MASKED_BIT = 4;
[[maybe_unused]] constexpr int SAMPLED_BIT = 5;
[[maybe_unused]] constexpr int TIER_SHIFT = 6;
[[maybe_unused]] constexpr int VARIED_CLASSES = 7;
[[maybe_unused]] constexpr int COPY_SEEDS = 16;
[[maybe_unused]] constexpr int LEAST_COPY_STEP = 8;
[[maybe_unused]] constexpr int GENE_CLASSES = 2;
[[maybe_unused]] constexpr int LONG_REPEAT = 256;
[[maybe_unused]] constexpr int COPY_BIT = 31;
[[maybe_unused]] constexpr int HASH_HIGH = 1327217884;
[[maybe_unused]] constexpr int HASH_LOW = 1067793931;

#include "../../../device/prelude.cuh"

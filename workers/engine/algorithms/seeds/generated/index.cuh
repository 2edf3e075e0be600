// Written by `python -m workers.engine.device.headers`, from the constants in ../cuda.py.
#pragma once

[[maybe_unused]] constexpr int WARP_LANES = 32;
[[maybe_unused]] constexpr int BLOCK_THREADS = 256;
[[maybe_unused]] constexpr int WORD_BASES = 32;
[[maybe_unused]] constexpr int LOW = 0;
[[maybe_unused]] constexpr int HIGH = 1;
[[maybe_unused]] constexpr int BARRED = 2;
[[maybe_unused]] constexpr int SEEDS = 3;
[[maybe_unused]] constexpr int PLANES = 4;
[[maybe_unused]] constexpr int UNKNOWN = 4;
[[maybe_unused]] constexpr int MASKED = 8;

#include "../../../device/prelude.cuh"

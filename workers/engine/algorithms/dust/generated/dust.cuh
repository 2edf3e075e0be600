// Written by `python -m workers.engine.device.headers`, from the constants in ../cuda.py.
#pragma once

[[maybe_unused]] constexpr int WARP_LANES = 32;
[[maybe_unused]] constexpr int BLOCK_THREADS = 256;
[[maybe_unused]] constexpr int TRIPLETS = 62;
[[maybe_unused]] constexpr int LEVEL = 2;
[[maybe_unused]] constexpr int LEAST_RECURRENCES = 3;
[[maybe_unused]] constexpr int TRIPLET_KINDS = 64;
[[maybe_unused]] constexpr int MASK = 5;
[[maybe_unused]] constexpr int PLAIN_CODES = 4;

#include "../../../device/prelude.cuh"

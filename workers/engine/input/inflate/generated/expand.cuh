// Written by `python -m workers.engine.device.headers`, from the constants in ../cuda.py.
#pragma once

[[maybe_unused]] constexpr int WARP_LANES = 32;
[[maybe_unused]] constexpr int BLOCK_THREADS = 64;
[[maybe_unused]] constexpr int HISTORY_BYTES = 32768;
[[maybe_unused]] constexpr int MARKER = 32768;
[[maybe_unused]] constexpr int RUN_COUNT = 0;
[[maybe_unused]] constexpr int RUN_NEXT = 1;
[[maybe_unused]] constexpr int RUN_HEADER = 2;
[[maybe_unused]] constexpr int NO_RUN = 2147483647;

#include "../../../device/prelude.cuh"

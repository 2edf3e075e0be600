// Written by `python -m workers.engine.device.headers`, from the constants in ../cuda.py.
#pragma once

[[maybe_unused]] constexpr int WARP_LANES = 32;
[[maybe_unused]] constexpr int BLOCK_THREADS = 256;
[[maybe_unused]] constexpr int NOWHERE = 0;
[[maybe_unused]] constexpr int SEVERAL = 1;
[[maybe_unused]] constexpr int FIRST_FILE = 2;
[[maybe_unused]] constexpr int PADDING_BYTES = 16;

#include "../../../device/prelude.cuh"

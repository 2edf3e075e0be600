// Written by `python -m workers.engine.device.headers`, from the constants in ../cuda.py.
#pragma once

[[maybe_unused]] constexpr int WARP_LANES = 32;
[[maybe_unused]] constexpr int BLOCK_THREADS = 256;
[[maybe_unused]] constexpr int KEY_LETTERS = 12;
[[maybe_unused]] constexpr int CODE_BITS = 5;
[[maybe_unused]] constexpr int PLACE_BITS = 32;
[[maybe_unused]] constexpr int CODE_SLACK = 64;

#include "../../../device/prelude.cuh"

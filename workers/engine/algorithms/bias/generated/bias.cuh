// Written by `python -m workers.engine.device.headers`, from the constants in ../cuda.py.
#pragma once

[[maybe_unused]] constexpr int WARP_LANES = 32;
[[maybe_unused]] constexpr int BLOCK_THREADS = 64;
[[maybe_unused]] constexpr int MAX_PERIOD = 16;
[[maybe_unused]] constexpr int EVEN_ODDS = 32;
[[maybe_unused]] constexpr int RICH_THRESHOLD = 3072;
[[maybe_unused]] constexpr int LEAST_IDENTITY_SCORE = 2;
[[maybe_unused]] constexpr int MOST_SELF_SCORE = 2147483647;
[[maybe_unused]] constexpr int LETTERS = 20;
[[maybe_unused]] constexpr int WHOLE_RATIO = 128;
[[maybe_unused]] constexpr int LEAST_RATIO = 64;
[[maybe_unused]] constexpr int SHARE_BITS = 15;
[[maybe_unused]] constexpr int WEIGHT_BITS = 24;

#include "../../../device/prelude.cuh"

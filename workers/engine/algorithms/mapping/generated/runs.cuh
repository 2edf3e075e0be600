// Written by `python -m workers.engine.device.headers`, from the constants in ../cuda.py.
#pragma once

[[maybe_unused]] constexpr int WARP_LANES = 32;
[[maybe_unused]] constexpr int BLOCK_THREADS = 256;
[[maybe_unused]] constexpr int THREAD_KMERS = 32;
[[maybe_unused]] constexpr int PAD = 4;
[[maybe_unused]] constexpr int KEY_MIXER = 739982445;
[[maybe_unused]] constexpr int BIT_MIXER = 695872825;
[[maybe_unused]] constexpr int FLANK = 32;
[[maybe_unused]] constexpr int X_DROP = 5;
[[maybe_unused]] constexpr int POSTED = 128;
[[maybe_unused]] constexpr int SAMPLE_AT = 0;
[[maybe_unused]] constexpr int REFERENCE_AT = 1;
[[maybe_unused]] constexpr int KMERS = 2;
[[maybe_unused]] constexpr int RUN_FIELDS = 3;

#include "../../../device/prelude.cuh"

// Comes before every .cu file, through its generated header. NVRTC has no <stdint.h>.
#pragma once

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using u128 = unsigned __int128;
using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;

// The launcher reads the parameter list after these words, to check its arguments.
#define KERNEL extern "C" __global__ __launch_bounds__(BLOCK_THREADS) void
// Keeps to the registers that let this many blocks share a multiprocessor.
#define RESIDENT_KERNEL(blocks) extern "C" __global__ __launch_bounds__(BLOCK_THREADS, blocks) void

[[maybe_unused]] constexpr u32 WHOLE_WARP = 0xffffffffu;

__device__ inline i64 thread_index() { return i64(blockIdx.x) * BLOCK_THREADS + threadIdx.x; }
__device__ inline i64 thread_count() { return i64(gridDim.x) * BLOCK_THREADS; }
__device__ inline int lane_index() { return threadIdx.x % WARP_LANES; }

// The sum over this lane and those before it.
template <class T>
__device__ inline T warp_running_sum(T value) {
    for (int distance = 1; distance < WARP_LANES; distance *= 2) {
        const T earlier = __shfl_up_sync(WHOLE_WARP, value, distance);
        if (lane_index() >= distance) value += earlier;
    }
    return value;
}

__device__ inline void prefetch(const void* address) { asm volatile("prefetch.global.L2 [%0];" : : "l"(address)); }

template <bool condition, class Then, class Else>
struct Choose {
    using type = Then;
};
template <class Then, class Else>
struct Choose<false, Then, Else> {
    using type = Else;
};

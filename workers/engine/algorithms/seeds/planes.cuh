// A genome's bit planes, 32 bases at a time from any position. interface.py gives the layout.
#pragma once

static_assert(WORD_BASES == 32 && PLANES == 4, "a row is a uint4");
static_assert(LOW == 0 && HIGH == 1 && BARRED == 2 && SEEDS == 3, "its x, y, z and w");

struct Bases {
    u32 low, high, barred, seeds;
};

// The 32 bases that begin `shift` bases into a row.
__device__ inline Bases shifted(uint4 row, uint4 next, int shift) {
    return {__funnelshift_r(row.x, next.x, shift), __funnelshift_r(row.y, next.y, shift),
            __funnelshift_r(row.z, next.z, shift), __funnelshift_r(row.w, next.w, shift)};
}

__device__ inline Bases bases_at(const u32* planes, u64 position) {
    const uint4* row = (const uint4*)planes + position / WORD_BASES;
    return shifted(row[0], row[1], position % WORD_BASES);
}

struct Seed {
    u32 pattern;
    int span, weight, bucket_bits;

    // Of the seed that starts with these bases.
    __device__ u32 bucket(u32 low, u32 high) const {
        u32 word = 0;
        int bit = 0;
        for (u32 places = pattern; places; places &= places - 1, bit++) {
            const int place = __ffs(places) - 1;
            word |= ((high >> place & 1) | (low >> place & 1) << weight) << bit;
        }
        return word & (1u << bucket_bits) - 1;
    }

    // From the planes of two seeds' differences.
    __device__ bool matches(u32 low, u32 high, int transitions) const {
        return !(low & pattern) && __popc(high & pattern) <= transitions;
    }
};

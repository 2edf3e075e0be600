// CRC-32 of each member in a stretch of text (RFC 1952).
//
// The register is a polynomial over GF(2), with x^0 in its highest bit, and is linear in the text. So each thread
// takes a piece, multiplies its register by x^8 for each byte that follows in the member, and adds it to the sum.

#include "generated/crc.cuh"

constexpr u32 POLYNOMIAL = 0xedb88320, X_TO_THE_8 = 1u << (31 - 8), FRESH_REGISTER = ~0u;
static_assert(BLOCK_THREADS == 256, "each thread makes one entry of the table");

__device__ inline u32 times_x(u32 a) { return a >> 1 ^ (a & 1 ? POLYNOMIAL : 0); }

__device__ inline u32 multiply(u32 a, u32 b) {
    u32 product = 0;
    for (int power = 0; power < 32; power++, b = times_x(b)) product ^= a >> (31 - power) & 1 ? b : 0;
    return product;
}

// Member i is text[edges[i] : edges[i + 1]], and the first goes on from `first_register`. `registers` starts as zeros.
KERNEL checksum(const u8* __restrict__ text, const u32* __restrict__ edges, u32 member_count, u32 first_register,
                u32* registers) {
    __shared__ u32 after_byte[256];
    __shared__ u32 shifts[32];  // entry k is x^8 to the power 2^k
    after_byte[threadIdx.x] = multiply(threadIdx.x, X_TO_THE_8);
    if (threadIdx.x == 0) {
        for (u32 k = 0, shift = X_TO_THE_8; k < 32; k++, shift = multiply(shift, shift)) shifts[k] = shift;
    }
    __syncthreads();

    u32 at = min(thread_index() * CRC_PIECE_BYTES, i64(edges[member_count])), member = 0;
    const u32 stop = min(at + CRC_PIECE_BYTES, edges[member_count]);
    for (u32 step = 1u << (31 - __clz(member_count)); step; step /= 2) {
        if (member + step < member_count && edges[member + step] <= at) member += step;
    }
    for (; at < stop; member++) {
        const u32 end = min(stop, edges[member + 1]);
        if (end == at) continue;
        u32 crc = at > edges[member] ? 0 : member ? FRESH_REGISTER : first_register;
        const auto advance = [&] { crc = crc >> 8 ^ after_byte[u8(crc)]; };
        while (at < end) {
            if (at % sizeof(uint4) == 0 && at + sizeof(uint4) <= end) {
                const uint4 vector = *(const uint4*)(text + at);
                const u32 words[] = {vector.x, vector.y, vector.z, vector.w};
                for (const u32 word : words) crc ^= word, advance(), advance(), advance(), advance();
                at += sizeof(uint4);
            } else {
                crc ^= text[at++], advance();
            }
        }
        for (u32 after = edges[member + 1] - end; after; after &= after - 1)
            crc = multiply(crc, shifts[__ffs(after) - 1]);
        atomicXor(&registers[member], crc);
    }
}

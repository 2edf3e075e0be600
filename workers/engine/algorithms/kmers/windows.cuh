// Letters packed to two bits, and the k-mers of both strands that start at each. `windows.py` is the CPU's side.
//
// A row holds 32 letters in two words, the first letter highest:
//
//   letters   G  A  T  N  c  ...
//   bases    10 00 11 ?? 01  ...    A 0, C 1, G 2, T and U 3, so a base's complement is its bits negated
//   valid     1  1  1  0  1  ...    in the low 32 bits; 0 for any other letter, and for a record's terminator
//
// A key holds a k-mer's bases in the same order, in its high bits, so keys sort as their k-mers do. The canonical
// k-mer is the lesser of a window's key and its reverse complement's. A thread takes the 32 windows that start in a
// row. It cuts each from whole words by constant shifts, so that none waits for the one before, as in a rolling hash:
//
//   forward   | row            | next row       |        window i is 2 i bits from the left
//   reverse        | ~next row, mirrored | ~row, mirrored |        and 2 i bits from the right
//
// Include this after the file's generated header.
#pragma once

constexpr int ROW_BASES = 32;
static_assert(2 * ROW_BASES == 8 * sizeof(u64), "a row's bases fill one word");
static_assert(ROW_BASES == 2 * sizeof(uint4), "a row's letters are two vector loads");

struct alignas(16) Row {
    u64 bases, valid;
};

// Row number `row` of `letters` residues, which start at a multiple of 16 bytes. Beyond them nothing is valid.
__device__ inline Row pack_row(const u8* __restrict__ residues, i64 letters, i64 row) {
    const i64 first = row * ROW_BASES;
    alignas(16) u8 text[ROW_BASES];
    if (first + ROW_BASES <= letters) {
        for (int half = 0; half < 2; half++) ((uint4*)text)[half] = ((const uint4*)(residues + first))[half];
    } else {
#pragma unroll
        for (int i = 0; i < ROW_BASES; i++) text[i] = first + i < letters ? residues[first + i] : 0;
    }
    // A letter's low five bits are its place in the alphabet, in either case.
    constexpr u32 BASE_LETTERS = 1 << 'A' % 32 | 1 << 'C' % 32 | 1 << 'G' % 32 | 1 << 'T' % 32 | 1 << 'U' % 32;
    u64 bases = 0;
    u32 valid = 0;
#pragma unroll
    for (int i = 0; i < ROW_BASES; i++) {
        bases = bases << 2 | (text[i] >> 1 ^ text[i] >> 2) & 3;
        valid = valid << 1 | BASE_LETTERS >> text[i] % 32 & 1;
    }
    return {bases, valid};
}

__device__ inline u64 reverse_complement(u64 bases) {
    constexpr u64 LOW_BITS = 0x5555555555555555;
    const u64 mirrored = __brevll(~bases);
    return (mirrored & LOW_BITS) << 1 | mirrored >> 1 & LOW_BITS;
}

__device__ inline u128 reverse_complement(u128 bases) {
    return u128(reverse_complement(u64(bases))) << 64 | reverse_complement(u64(bases >> 64));
}

template <class Key>
__device__ inline Key high_bits(int count) {
    return count ? ~Key(0) << (8 * sizeof(Key) - count) : 0;
}

// A key of one word has only the high one.
template <class Key>
__device__ inline Key join(u64 high, u64 low) {
    return Key((u128(high) << 64 | low) >> (128 - 8 * sizeof(Key)));
}

// Call visit(i, forward, reverse, valid) for each of the 32 windows that start in rows[0]. They end in rows[1], or with
// a Key of u128, which takes k up to 64, in rows[2]. The loop is unrolled, so `i` may index an array in registers.
template <class Key, class Visit>
__device__ inline void for_each_window(const Row* rows, int k, Visit visit) {
    constexpr int BITS = 8 * sizeof(Key);
    static_assert(BITS == 64 || BITS == 128);
    const Row first = rows[0], second = rows[1], third = BITS == 128 ? rows[2] : Row{};

    // Doubling finds the starts of k valid letters in a row.
    u128 runs = u128(first.valid << 32 | second.valid) << 64 | third.valid << 32;
    for (int length = 1; length < k; length += min(length, k - length)) runs &= runs << min(length, k - length);
    const u32 valid = runs >> 96;

    // Each strand is a Key and one more word. Reversed, the windows end where the k-mers start;
    // moving those words up by the key's unused bits puts both strands at shifts that are known here.
    const Key head = join<Key>(first.bases, second.bases);
    const u64 tail = BITS == 64 ? second.bases : third.bases;
    const int unused = BITS - 2 * k;
    const u64 reversed_tail = reverse_complement(tail);
    const Key reversed_head = reverse_complement(head);
    const u64 front = reversed_tail << unused | (unused ? u64(reversed_head >> (BITS - unused)) : 0);
    const Key back = reversed_head << unused;
    const Key keep = high_bits<Key>(2 * k);
#pragma unroll
    for (int i = 0; i < ROW_BASES; i++) {
        const Key forward = (i ? head << 2 * i | tail >> (64 - 2 * i) : head) & keep;
        const Key reverse = (i ? Key(front) << (BITS - 2 * i) | back >> 2 * i : back) & keep;
        visit(i, forward, reverse, bool(valid >> (ROW_BASES - 1 - i) & 1));
    }
}

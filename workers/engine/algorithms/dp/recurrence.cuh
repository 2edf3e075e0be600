// Gotoh's (1982) recurrence for affine gaps, on words that hold one 32-bit cell or two 16-bit cells. With a gap of
// L letters costing o + L e:
//
//   H(i, j)     = max(H(i-1, j-1) + s(i, j), E(i, j), F(i, j), floor)      `cell`
//   E(i, j + 1) = max(E(i, j) - e, H(i, j) - o - e)                        `deletion`, along a row
//   F(i + 1, j) = max(F(i, j) - e, H(i, j) - o - e)                        `insertion`, down a column
//
// Each add_max or max3 is one DPX instruction from compute capability 9.0 on, and a few plain ones before.
//
// Cells are unsigned, with a score of 0 well above their least value. Taking a gap's cost from a
// word then never borrows between its cells, so it can be a plain subtraction, which runs beside
// the DPX instructions on another unit.
#pragma once

template <int CELLS>
struct Word;

template <>
struct Word<1> {
    static __device__ u32 of(int value) { return value; }
    static __device__ u32 of(const int (&values)[1]) { return values[0]; }
    static __device__ int cell(u32 word, int) { return word; }
    static __device__ u32 add_max(u32 a, u32 b, u32 c) { return __viaddmax_u32(a, b, c); }
    static __device__ u32 max3(u32 a, u32 b, u32 c) { return __vimax3_u32(a, b, c); }
};

template <>
struct Word<2> {
    static __device__ u32 of(int value) { return u16(value) * 0x10001u; }
    static __device__ u32 of(const int (&values)[2]) { return __byte_perm(values[0], values[1], 0x5410); }
    static __device__ int cell(u32 word, int which) { return which ? word >> 16 : word & 0xffff; }
    static __device__ u32 add_max(u32 a, u32 b, u32 c) { return __viaddmax_u16x2(a, b, c); }
    static __device__ u32 max3(u32 a, u32 b, u32 c) { return __vimax3_u16x2(a, b, c); }
};

template <int CELLS>
struct Recurrence {
    using W = Word<CELLS>;
    u32 floor;  // the zero in local mode, where an alignment may start anywhere; else minus infinity
    u32 first_gap, extend, minus_extend;

    __device__ Recurrence(int floor, int gap_open, int gap_extend)
        : floor(W::of(floor)),
          first_gap(W::of(gap_open + gap_extend)),
          extend(W::of(gap_extend)),
          minus_extend(W::of(-gap_extend)) {}

    // max(H(i-1, j-1) + s, E): the part of H that doesn't wait for the cell above.
    __device__ u32 from_left(u32 diagonal, u32 substitution, u32 deletion) const {
        return W::add_max(diagonal, substitution, deletion);
    }

    // H
    __device__ u32 best(u32 from_left, u32 insertion) const { return W::max3(from_left, insertion, floor); }

    // H - o - e
    __device__ u32 opened(u32 cell) const { return cell - first_gap; }

    // The E or F that leaves a cell, from the one that entered it.
    __device__ u32 leaving(u32 gap, u32 cell) const { return W::add_max(gap, minus_extend, opened(cell)); }
};

#include "path.h"
#if defined(__x86_64__)
#include <immintrin.h>

#define TARGET __attribute__((target("avx512f,avx512bw,avx512vl,avx512vnni")))
#define VECTOR_BYTES 64

INLINE TARGET void score_tile(struct tile tile, int count) {
    __v16si sums[TILE_ROWS] = {0};
    for (ptrdiff_t pair = 0; pair < tile.pairs; pair++) {
        const __m512i means = _mm512_loadu_si512(tile.table + pair * PAIR_STRIDE);
        const __m512i scales = _mm512_loadu_si512(tile.table + pair * PAIR_STRIDE + SCALES);
        for (int row = 0; row < count; row++) {
            const __m512i x = _mm512_set1_epi32(pair_of(tile, row, pair));
            const __m512i z = _mm512_mulhrs_epi16(_mm512_subs_epi16(x, means), scales);
            sums[row] = (__v16si)_mm512_dpwssds_epi32((__m512i)sums[row], z, z);
        }
    }
    for (int row = 0; row < count; row++) {
        const __m512i sum = _mm512_min_epi32((__m512i)sums[row], _mm512_set1_epi32(MAX_DISTANCE));
        const __m512i drop = _mm512_srli_epi32(sum, FW_DISTANCE_SHIFT);
        _mm512_storeu_si512(tile.out_q10 + row * tile.out_stride,
                            _mm512_sub_epi32(_mm512_loadu_si512(tile.peaks_q10), drop));
    }
}

#include "gmm_loops.h"
#include "viterbi_loops.h"

const struct fw_path fw_avx512 = {"avx512", score_block, advance};
#endif

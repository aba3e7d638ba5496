#include "path.h"
#if defined(__x86_64__)
#include <immintrin.h>

#define TARGET __attribute__((target("avx2")))
#define VECTOR_BYTES 32

INLINE TARGET __m256i load(const void *from) { return _mm256_loadu_si256(from); }

INLINE TARGET void score_tile(struct tile tile, int count) {
    const __m256i limit = _mm256_set1_epi32(MAX_DISTANCE);
    for (int lane = 0; lane < FW_LANES; lane += 8) {
        __m256i sums[TILE_ROWS] = {0};
        for (ptrdiff_t pair = 0; pair < tile.pairs; pair++) {
            const int16_t *table = tile.table + pair * PAIR_STRIDE + 2 * lane;
            const __m256i means = load(table), scales = load(table + SCALES);
            for (int row = 0; row < count; row++) {
                const __m256i x = _mm256_set1_epi32(pair_of(tile, row, pair));
                const __m256i z = _mm256_mulhrs_epi16(_mm256_subs_epi16(x, means), scales);
                /* Under 2^30 plus under 2^31 fits an unsigned lane. */
                const __m256i sum = _mm256_add_epi32(sums[row], _mm256_madd_epi16(z, z));
                sums[row] = _mm256_min_epu32(sum, limit);
            }
        }
        for (int row = 0; row < count; row++) {
            const __m256i drop = _mm256_srli_epi32(sums[row], FW_DISTANCE_SHIFT);
            _mm256_storeu_si256((void *)(tile.out_q10 + row * tile.out_stride + lane),
                                _mm256_sub_epi32(load(tile.peaks_q10 + lane), drop));
        }
    }
}

#include "gmm_loops.h"
#include "viterbi_loops.h"

const struct fw_path fw_avx2 = {"avx2", score_block, advance};
#endif

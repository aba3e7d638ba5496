/* Any CPU, and the definition of what the other paths must give. */
#include "path.h"

#define TARGET
#define VECTOR_BYTES 16

INLINE uint32_t square_of(int16_t x, int16_t mean, int16_t scale) {
    const int16_t difference = (int16_t)larger(smaller(x - mean, INT16_MAX), INT16_MIN);
    const int16_t z = (int16_t)((difference * scale + (1 << 14)) >> 15);
    return (uint32_t)(z * z);
}

INLINE void score_tile(struct tile tile, int count) {
    for (int row = 0; row < count; row++) {
        uint32_t sums[FW_LANES] = {0};
        for (ptrdiff_t pair = 0; pair < tile.pairs; pair++) {
            const int16_t *x = tile.rows + 2 * (row * tile.pairs + pair);
            const int16_t *means = tile.table + pair * PAIR_STRIDE, *scales = means + SCALES;
            for (int lane = 0; lane < FW_LANES; lane++) {
                const uint32_t sum = sums[lane] +
                                     square_of(x[0], means[2 * lane], scales[2 * lane]) +
                                     square_of(x[1], means[2 * lane + 1], scales[2 * lane + 1]);
                sums[lane] = sum < MAX_DISTANCE ? sum : MAX_DISTANCE;
            }
        }
        for (int lane = 0; lane < FW_LANES; lane++)
            tile.out_q10[row * tile.out_stride + lane] =
                tile.peaks_q10[lane] - (int32_t)(sums[lane] >> FW_DISTANCE_SHIFT);
    }
}

#include "gmm_loops.h"
#include "viterbi_loops.h"

const struct fw_path fw_portable = {"portable", score_block, advance};

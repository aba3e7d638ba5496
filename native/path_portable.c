/* Any CPU, and the definition of what the other paths must give. */
#include "path.h"

#define TARGET
#define VECTOR_BYTES 16

INLINE int16_t z_of(int16_t x, int16_t mean, int16_t scale) {
    /* Limiting x saturates the difference without leaving 16 bits, which compilers vectorise. */
    const int16_t lowest = (int16_t)(INT16_MIN + (mean > 0 ? mean : 0));
    const int16_t highest = (int16_t)(INT16_MAX + (mean < 0 ? mean : 0));
    x = x > lowest ? x : lowest;
    x = x < highest ? x : highest;
    return (int16_t)((((int16_t)(x - mean) * scale >> 14) + 1) >> 1);
}

INLINE void score_tile(struct tile tile, int count) {
    for (int row = 0; row < count; row++) {
        uint32_t sums[FW_LANES] = {0};
        for (ptrdiff_t pair = 0; pair < tile.pairs; pair++) {
            const int32_t both = pair_of(tile, row, pair);
            const int16_t *means = tile.table + pair * PAIR_STRIDE, *scales = means + SCALES;
            int16_t x[2 * FW_LANES];
            int32_t squares[2 * FW_LANES];
            for (int lane = 0; lane < FW_LANES; lane++) memcpy(x + 2 * lane, &both, sizeof both);
            for (int i = 0; i < 2 * FW_LANES; i++) {
                const int16_t z = z_of(x[i], means[i], scales[i]);
                squares[i] = z * z;
            }
            for (int lane = 0; lane < FW_LANES; lane++) {
                const uint32_t sum = sums[lane] + (uint32_t)(squares[2 * lane] + squares[2 * lane + 1]);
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

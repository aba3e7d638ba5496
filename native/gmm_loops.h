/* GMM scoring around a path's score_tile. See path.h. */
#include <math.h>

/* A term is at most 1 << 19 and a density has at most 1 << 12, so their sum fits 32 bits. */
enum { TERM_BITS = 19 };

INLINE TARGET void quantise(const struct fw_gmm *gmm, const float *row, int16_t *restrict out) {
    const int width = gmm->width;
    for (int d = 0; d < width; d++) {
        float x = (row[d] - gmm->centre[d]) * gmm->gain[d];
        x = x > -INT16_MAX ? x : -INT16_MAX;
        x = x < INT16_MAX ? x : INT16_MAX;
        out[d] = (int16_t)(int32_t)(x + copysignf(0.5f, x));
    }
}

/* 2 ^ -below, with 2 ^ -f = 1 - 0.69152 f + 0.23114 f^2 - 0.03962 f^3 within 0.02% on [0, 1]. */
INLINE TARGET uint32_t term(int32_t below_q10) {
    const uint32_t below = (uint32_t)smaller(below_q10, (TERM_BITS + 1) << 10), f = below & 1023;
    const uint32_t fall = f * (362556 - (f * (121184 - (f * 20772 >> 10)) >> 10)) >> 10;
    return ((1u << TERM_BITS) - fall) >> (below >> 10);
}

/* log2(1 + f) = 1.42286 f - 0.58208 f^2 + 0.15922 f^3 within 0.001 on [0, 1]. */
INLINE TARGET int32_t log2_q10(uint32_t sum) {
    const int zeros = __builtin_clz(sum);
    const uint32_t f = (sum << zeros >> 16) & 32767;
    const uint32_t rise = f * (46624 - (f * (19073 - (f * 5217 >> 15)) >> 15));
    return (31 - zeros - TERM_BITS) * 1024 + (int32_t)((rise + (1 << 19)) >> 20);
}

INLINE TARGET int32_t log_sum(const int32_t *gaussians_q10, int count, float *shares) {
    const int32_t best = largest(gaussians_q10, count);
    uint32_t sum = 0;
    for (int i = 0; i < count; i++) sum += term(best - gaussians_q10[i]);
    if (shares) {
        const float unit = 1.0f / (float)sum;
        for (int i = 0; i < count; i++)
            shares[i] = (float)(int32_t)term(best - gaussians_q10[i]) * unit;
    }
    return best + log2_q10(sum);
}

static TARGET __attribute__((noinline)) void score_gaussians(const struct fw_gmm *gmm, int count) {
    const ptrdiff_t pairs = gmm->pairs, stride = (ptrdiff_t)gmm->groups * FW_LANES;
    for (ptrdiff_t group = 0; group < stride / FW_LANES; group++) {
        struct tile tile = {
            .table = gmm->table + group * pairs * PAIR_STRIDE,
            .peaks_q10 = gmm->peaks_q10 + group * FW_LANES,
            .rows = gmm->quantised,
            .out_q10 = gmm->gaussians_q10 + group * FW_LANES,
            .pairs = pairs,
            .out_stride = stride,
        };
        for (int left = count, done; left > 0; left -= done) {
            done = left >= TILE_ROWS ? TILE_ROWS : 1;
            /* A constant count lets the compiler keep every sum in a register. */
            if (done == TILE_ROWS)
                score_tile(tile, TILE_ROWS);
            else
                score_tile(tile, 1);
            tile.rows += done * pairs * 2;
            if (left > done) tile.out_q10 += done * stride;
        }
    }
}

static TARGET void score_block(const struct fw_gmm *gmm, const float *rows, int count,
                               int32_t *restrict scores_q10, float *posteriors) {
    const int32_t *starts = gmm->starts;
    const ptrdiff_t densities = gmm->densities;
    for (ptrdiff_t row = 0; row < count; row++)
        quantise(gmm, rows + row * gmm->width, gmm->quantised + row * gmm->pairs * 2);
    score_gaussians(gmm, count);
    for (ptrdiff_t row = 0; row < count; row++) {
        const int32_t *gaussians = gmm->gaussians_q10 + row * gmm->groups * FW_LANES;
        for (ptrdiff_t d = 0; d < densities; d++) {
            float *shares = posteriors ? posteriors + row * starts[densities] + starts[d] : NULL;
            scores_q10[row * densities + d] =
                log_sum(gaussians + starts[d], starts[d + 1] - starts[d], shares);
        }
    }
}

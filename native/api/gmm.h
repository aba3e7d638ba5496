/* Diagonal Gaussian mixtures in fixed point. A name that ends in _q10 is a log2 times 1024.
 *
 *   x        = round((row - centre) * gain)          saturated to int16; NaN is the lowest value
 *   z        = round((x - mean) * scale / 32768)     the difference saturated to int16
 *   gaussian = peak_q10 - (sum of z * z >> FW_DISTANCE_SHIFT)      the sum saturated to 30 bits
 *   density  = log2 of the sum of 2 ^ gaussian
 */
#pragma once
#include <stdint.h>

#define FW_LANES 16
#define FW_BLOCK_ROWS 10
#define FW_DISTANCE_SHIFT 6
#define FW_MAX_MIXTURES 4096
#define FW_MAX_PEAK_Q10 16777216

struct fw_gmm {
    const struct fw_path *path;
    int32_t width;
    int32_t pairs;  /* of dimensions: width / 2, rounded up */
    int32_t groups; /* of FW_LANES Gaussians; the last is padded */
    int32_t densities;
    const int32_t *starts;    /* [densities + 1]: density d has 1 to FW_MAX_MIXTURES Gaussians */
    const float *centre;      /* [width] */
    const float *gain;        /* [width] */
    const int16_t *table;     /* [groups][pairs][mean, scale][FW_LANES][2]; no scale is negative */
    const int32_t *peaks_q10; /* [groups][FW_LANES], within FW_MAX_PEAK_Q10 of zero */
    int16_t *quantised;       /* scratch: [FW_BLOCK_ROWS][pairs][2] */
    int32_t *gaussians_q10;   /* scratch: [FW_BLOCK_ROWS][groups][FW_LANES] */
};

/* rows is [count][width] and scores_q10 [count][densities]. Unless NULL, posteriors is
 * [count][starts[densities]] and gets each Gaussian's share of its own density. */
void fw_gmm_score(const struct fw_gmm *gmm, const float *rows, int64_t count, int32_t *scores_q10,
                  float *posteriors);

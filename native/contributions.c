#include "api/contributions.h"

#include <stddef.h>

typedef float four __attribute__((vector_size(16), aligned(4), may_alias));

static inline float affine(const float *row, const float *plane, int width) {
    four sums[4] = {0};
    int d = 0;
    for (; d + 16 <= width; d += 16)
        for (int i = 0; i < 4; i++)
            sums[i] += ((const four *)(row + d))[i] * ((const four *)(plane + d))[i];
    const four lanes = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    float sum = plane[width] + (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]);
    for (; d < width; d++) sum += row[d] * plane[d];
    return sum;
}

void fw_contributions(const float *rows, const float *shares, const float *planes, int64_t count,
                      int32_t width, int32_t gaussians, int32_t scores, float *out) {
    for (; count > 0; count--, rows += width, shares += gaussians, out += scores) {
        for (int score = 0; score < scores; score++) out[score] = 0;
        for (ptrdiff_t g = 0; g < gaussians; g++) {
            if (shares[g] < FW_LEAST_SHARE_PERCENT / 100.0f) continue;
            for (int score = 0; score < scores; score++)
                out[score] +=
                    shares[g] * affine(rows, planes + (g * scores + score) * (width + 1), width);
        }
    }
}

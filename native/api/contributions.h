/* What each descriptor adds to linear scores of a supervector (Zhuang 2011, eq. 3.28). */
#pragma once
#include <stdint.h>

/* Shares below this are skipped, so that a row costs a few Gaussians and not all. */
#define FW_LEAST_SHARE_PERCENT 1

/* out[row][score] = the sum over Gaussians g of shares[row][g] * (rows[row], 1) . planes[g][score]
 *
 * rows is [count][width], shares [count][gaussians], planes [gaussians][scores][width + 1]. */
void fw_contributions(const float *rows, const float *shares, const float *planes, int64_t count,
                      int32_t width, int32_t gaussians, int32_t scores, float *out);

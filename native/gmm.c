#include "path.h"

void fw_gmm_score(const struct fw_gmm *gmm, const float *rows, int64_t count, int32_t *scores_q10,
                  float *posteriors) {
    const int gaussians = gmm->starts[gmm->densities];
    for (int64_t row = 0; row < count; row += FW_BLOCK_ROWS) {
        const int block = count - row < FW_BLOCK_ROWS ? (int)(count - row) : FW_BLOCK_ROWS;
        gmm->path->score_block(gmm, rows + row * gmm->width, block,
                               scores_q10 + row * gmm->densities,
                               posteriors ? posteriors + row * gaussians : NULL);
    }
}

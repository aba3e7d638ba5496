/* The nearest words of a codebook, and the chi-squared distance between histograms of words.
 *
 * Words lie in groups of neighbours, and a row is compared only with the groups whose means are
 * nearest to it. Words are ranked in 16 bits by x . w - |w|^2 / 2, and the best few again in
 * floating point. Quantised rows and words are at most FW_LONGEST_WORD long, give or take
 * rounding, so no partial sum passes 1.5 * 2^30.
 */
#pragma once
#include <stdint.h>

#define FW_WORD_GROUP 64
#define FW_WORD_ROWS 240
#define FW_MOST_NEAREST 30
#define FW_LONGEST_WORD 32000

struct fw_points {
    int32_t count;
    const int16_t *table;  /* groups x pairs x FW_WORD_GROUP x 2 */
    const int32_t *biases; /* groups x FW_WORD_GROUP: -|w|^2 / 2; INT32_MIN past the last point */
};

struct fw_words {
    const struct fw_path *path;
    struct fw_points words, means; /* one mean for each group of words */
    int32_t probes;                /* the groups searched for a row: at least 2, or all */
    int32_t width;
    int32_t pairs;        /* of dimensions: width / 2, rounded up */
    float gain;           /* quantised = (row - centre) * gain */
    const float *centre;  /* width */
    const float *exact;   /* words x width */
    int16_t *quantised;   /* scratch: FW_WORD_ROWS x 2 pairs */
    int32_t *mean_scores; /* scratch: FW_WORD_ROWS x the means, rounded up to whole groups */
};

/* `found` is count x nearest, nearest first. `nearest` is at most FW_MOST_NEAREST and the words. */
void fw_nearest_words(const struct fw_words *words, const float *rows, int64_t count, int nearest,
                      int32_t *found);

/* Adds x y / (x + y), for each word, to the sum of each stored histogram that holds the word.
 * Word w is held by holders[starts[w]] to holders[starts[w + 1] - 1], with these `shares`. */
void fw_shared_mass(const float *histogram, int32_t words, const int32_t *starts,
                    const int32_t *holders, const float *shares, float *sums);

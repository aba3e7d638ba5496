#include "api/words.h"

#include <math.h>
#include <stddef.h>
#include <string.h>

#include "api/paths.h"
#if defined(__x86_64__)
#include <immintrin.h>
#endif

enum {
    ROWS = 6, /* scored together, so that each load of the table serves several */
    SPARE = 2, /* candidates beyond those wanted, for the order that rounding may have changed */
    MOST_CANDIDATES = FW_MOST_NEAREST + SPARE,
};

/* One group of words against ROWS rows. Bit i of `above` says that word i beats the row's floor. */
struct scored {
    int32_t scores[ROWS][FW_WORD_GROUP];
    uint64_t above[ROWS];
};

struct group {
    const int16_t *table;
    const int32_t *biases;
    ptrdiff_t pairs;
    const int16_t *rows[ROWS];
    int32_t floors[ROWS];
};

typedef void score_group(const struct group *, struct scored *);

static void score_portable(const struct group *group, struct scored *out) {
    for (int row = 0; row < ROWS; row++) {
        int32_t sums[FW_WORD_GROUP];
        memcpy(sums, group->biases, sizeof sums);
        for (ptrdiff_t pair = 0; pair < group->pairs; pair++) {
            const int16_t *x = group->rows[row] + 2 * pair;
            const int16_t *words = group->table + 2 * FW_WORD_GROUP * pair;
            for (int i = 0; i < FW_WORD_GROUP; i++)
                sums[i] += x[0] * words[2 * i] + x[1] * words[2 * i + 1];
        }
        memcpy(out->scores[row], sums, sizeof sums);
        int32_t best = INT32_MIN;
        for (int i = 0; i < FW_WORD_GROUP; i++) best = sums[i] > best ? sums[i] : best;
        out->above[row] = 0;
        if (best <= group->floors[row]) continue;
        for (int i = 0; i < FW_WORD_GROUP; i++)
            out->above[row] |= (uint64_t)(sums[i] > group->floors[row]) << i;
    }
}

#if defined(__x86_64__)
static inline int32_t pair_at(const struct group *group, int row, ptrdiff_t pair) {
    int32_t both;
    memcpy(&both, group->rows[row] + 2 * pair, sizeof both);
    return both;
}

__attribute__((target("avx2"))) static void score_avx2(const struct group *group,
                                                       struct scored *out) {
    memset(out->above, 0, sizeof out->above);
    for (int first = 0; first < FW_WORD_GROUP; first += 16) {
        __v8si sums[ROWS][2];
        for (int row = 0; row < ROWS; row++)
            for (int i = 0; i < 2; i++)
                sums[row][i] = (__v8si)_mm256_loadu_si256((const void *)(group->biases + first + 8 * i));
        for (ptrdiff_t pair = 0; pair < group->pairs; pair++) {
            const __m256i *words = (const void *)(group->table + 2 * (FW_WORD_GROUP * pair + first));
            for (int row = 0; row < ROWS; row++) {
                const __m256i x = _mm256_set1_epi32(pair_at(group, row, pair));
                for (int i = 0; i < 2; i++)
                    sums[row][i] += (__v8si)_mm256_madd_epi16(x, _mm256_loadu_si256(words + i));
            }
        }
#pragma GCC unroll 6
        for (int row = 0; row < ROWS; row++)
            for (int i = 0; i < 2; i++) {
                const uint64_t above = (uint64_t)_mm256_movemask_ps((__m256)(sums[row][i] > group->floors[row]));
                _mm256_storeu_si256((void *)(out->scores[row] + first + 8 * i), (__m256i)sums[row][i]);
                out->above[row] |= above << (first + 8 * i);
            }
    }
}

__attribute__((target("avx512f,avx512bw,avx512vnni"))) static void
score_avx512(const struct group *group, struct scored *out) {
    __v16si sums[ROWS][4];
#pragma GCC unroll 6
    for (int row = 0; row < ROWS; row++)
        for (int i = 0; i < 4; i++) sums[row][i] = (__v16si)_mm512_loadu_si512(group->biases + 16 * i);
    for (ptrdiff_t pair = 0; pair < group->pairs; pair++) {
        const int16_t *words = group->table + 2 * FW_WORD_GROUP * pair;
#pragma GCC unroll 6
        for (int row = 0; row < ROWS; row++) {
            const __m512i x = _mm512_set1_epi32(pair_at(group, row, pair));
            for (int i = 0; i < 4; i++)
                sums[row][i] = (__v16si)_mm512_dpwssd_epi32((__m512i)sums[row][i], x,
                                                            _mm512_loadu_si512(words + 32 * i));
        }
    }
#pragma GCC unroll 6
    for (int row = 0; row < ROWS; row++) {
        const __m512i floor = _mm512_set1_epi32(group->floors[row]);
        uint64_t above = 0;
        for (int i = 0; i < 4; i++) {
            _mm512_storeu_si512(out->scores[row] + 16 * i, (__m512i)sums[row][i]);
            above |= (uint64_t)_mm512_cmpgt_epi32_mask((__m512i)sums[row][i], floor) << 16 * i;
        }
        out->above[row] = above;
    }
}
#endif

static score_group *scorer_of(const struct fw_path *path) {
#if defined(__x86_64__)
    if (!strcmp(fw_path_name(path), "avx512")) return score_avx512;
    if (!strcmp(fw_path_name(path), "avx2")) return score_avx2;
#endif
    (void)path;
    return score_portable;
}

/* A row too far out is drawn in along its own direction; one that is not finite, to the centre. */
static void quantise(const struct fw_words *words, const float *row, int16_t *out) {
    double squares = 0;
    for (int i = 0; i < words->width; i++) {
        const double offset = (double)row[i] - words->centre[i];
        squares += offset * offset;
    }
    if (!isfinite(squares)) return;
    const double gain = fmin(words->gain, FW_LONGEST_WORD / sqrt(squares + 1e-60));
    for (int i = 0; i < words->width; i++)
        out[i] = (int16_t)lrint(((double)row[i] - words->centre[i]) * gain);
}

/* Best first; of equals, the earlier word. */
struct candidates {
    int32_t scores[MOST_CANDIDATES], words[MOST_CANDIDATES];
};

static inline void admit(struct candidates *best, int kept, int32_t score, int32_t word) {
    int at = kept - 1;
    if (score <= best->scores[at]) return;
    for (; at > 0 && best->scores[at - 1] < score; at--) {
        best->scores[at] = best->scores[at - 1];
        best->words[at] = best->words[at - 1];
    }
    best->scores[at] = score;
    best->words[at] = word;
}

static float squared_distance(const float *a, const float *b, int width) {
    float lanes[8] = {0}, sum = 0;
    int i = 0;
    for (; i + 8 <= width; i += 8)
        for (int j = 0; j < 8; j++) lanes[j] += (a[i + j] - b[i + j]) * (a[i + j] - b[i + j]);
    for (; i < width; i++) sum += (a[i] - b[i]) * (a[i] - b[i]);
    for (int j = 0; j < 8; j++) sum += lanes[j];
    return sum;
}

static void rank_exactly(const struct fw_words *words, const float *row, int32_t *order, int kept) {
    float distances[MOST_CANDIDATES];
    for (int next = 0; next < kept; next++) {
        const int32_t word = order[next];
        const float *values = words->exact + (ptrdiff_t)word * words->width;
        const float distance = squared_distance(row, values, words->width);
        int at = next;
        for (; at > 0 && distances[at - 1] > distance; at--) {
            distances[at] = distances[at - 1];
            order[at] = order[at - 1];
        }
        distances[at] = distance;
        order[at] = word;
    }
}

static struct group group_at(const struct fw_words *words, const struct fw_points *points,
                             int32_t first) {
    return (struct group){.table = points->table + (ptrdiff_t)first * 2 * words->pairs,
                          .biases = points->biases + first,
                          .pairs = words->pairs};
}

static ptrdiff_t mean_lanes(const struct fw_words *words) {
    return (words->means.count + FW_WORD_GROUP - 1) / FW_WORD_GROUP * FW_WORD_GROUP;
}

static void score_means(const struct fw_words *words, score_group *score, int count) {
    for (int32_t first = 0; first < words->means.count; first += FW_WORD_GROUP)
        for (int top = 0; top < count; top += ROWS) {
            struct group group = group_at(words, &words->means, first);
            struct scored scored;
            for (int row = 0; row < ROWS; row++) {
                group.rows[row] = words->quantised + (top + row) * 2 * group.pairs;
                group.floors[row] = INT32_MAX;
            }
            score(&group, &scored);
            for (int row = 0; row < ROWS; row++)
                memcpy(words->mean_scores + (top + row) * mean_lanes(words) + first,
                       scored.scores[row], sizeof scored.scores[row]);
        }
}

/* A score that `wanted` of these reach, or a few more. */
static int32_t bar_for(const int32_t *scores, int count, int wanted) {
    int32_t low = INT32_MAX, high = INT32_MIN;
    for (int i = 0; i < count; i++) {
        low = scores[i] < low ? scores[i] : low;
        high = scores[i] > high ? scores[i] : high;
    }
    for (int reach = count; reach > wanted + wanted / 8 && (int64_t)high - low > 1;) {
        const int32_t middle = (int32_t)(((int64_t)low + high) / 2);
        int above = 0;
        for (int i = 0; i < count; i++) above += scores[i] >= middle;
        if (above >= wanted) low = middle, reach = above;
        else high = middle;
    }
    return low;
}

static void search_group(const struct fw_words *words, score_group *score, int32_t first,
                         const int *members, int count, struct candidates *best, int kept) {
    struct group group = group_at(words, &words->words, first);
    for (int top = 0; top < count; top += ROWS) {
        struct scored scored;
        for (int row = 0; row < ROWS; row++) {
            const int real = top + row < count, member = members[real ? top + row : top];
            group.rows[row] = words->quantised + member * 2 * group.pairs;
            group.floors[row] = real ? best[member].scores[kept - 1] : INT32_MAX;
        }
        score(&group, &scored);
        for (int row = 0; row < ROWS; row++)
            for (uint64_t above = scored.above[row]; above; above &= above - 1) {
                const int i = __builtin_ctzll(above);
                admit(&best[members[top + row]], kept, scored.scores[row][i], first + i);
            }
    }
}

static void search_block(const struct fw_words *words, const float *rows, int count, int nearest,
                         int32_t *found) {
    const int kept = nearest + SPARE < words->words.count ? nearest + SPARE : words->words.count;
    const ptrdiff_t stride = 2 * words->pairs, lanes = mean_lanes(words);
    score_group *const score = scorer_of(words->path);
    struct candidates best[FW_WORD_ROWS];
    int32_t bars[FW_WORD_ROWS];
    memset(words->quantised, 0, FW_WORD_ROWS * (size_t)stride * sizeof(int16_t));
    for (int row = 0; row < count; row++) {
        quantise(words, rows + (ptrdiff_t)row * words->width, words->quantised + row * stride);
        for (int i = 0; i < kept; i++) best[row].scores[i] = INT32_MIN;
    }
    score_means(words, score, count);
    for (int row = 0; row < count; row++)
        bars[row] = bar_for(words->mean_scores + row * lanes, words->means.count, words->probes);
    for (int32_t group = 0; group < words->means.count; group++) {
        int members[FW_WORD_ROWS], taken = 0;
        for (int row = 0; row < count; row++) {
            members[taken] = row;
            taken += words->mean_scores[row * lanes + group] >= bars[row];
        }
        search_group(words, score, group * FW_WORD_GROUP, members, taken, best, kept);
    }
    for (int row = 0; row < count; row++) {
        rank_exactly(words, rows + (ptrdiff_t)row * words->width, best[row].words, kept);
        memcpy(found + row * nearest, best[row].words, (size_t)nearest * sizeof(int32_t));
    }
}

void fw_nearest_words(const struct fw_words *words, const float *rows, int64_t count, int nearest,
                      int32_t *found) {
    for (int64_t row = 0; row < count; row += FW_WORD_ROWS)
        search_block(words, rows + row * words->width,
                     count - row < FW_WORD_ROWS ? (int)(count - row) : FW_WORD_ROWS, nearest,
                     found + row * nearest);
}

void fw_shared_mass(const float *histogram, int32_t words, const int32_t *starts,
                    const int32_t *holders, const float *shares, float *sums) {
    for (int32_t word = 0; word < words; word++) {
        const float x = histogram[word];
        if (x > 0)
            for (int32_t i = starts[word]; i < starts[word + 1]; i++)
                sums[holders[i]] += x * shares[i] / (x + shares[i]);
    }
}

/* Checks every path that this CPU runs against the portable one, bit for bit, on random and
 * worst-case input, and the portable GMM against doubles. Every buffer has its exact size, so a
 * sanitizer sees any stray access.
 *
 *   cc -O2 -ffp-contract=off -Inative native/check/check.c native/{gmm,viterbi,path*}.c -lm
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/gmm.h"
#include "api/paths.h"
#include "api/viterbi.h"

enum { MOST_BLOCKS = 256, DEFAULT_TRIALS = 300, ROWS = 60 };

static uint64_t random_state;
static void *blocks[MOST_BLOCKS];
static int block_count, trial;

static int32_t between(int32_t low, int32_t high) {
    random_state = random_state * 6364136223846793005u + 1442695040888963407u;
    return (int32_t)(low + (int64_t)((random_state >> 24) % (uint64_t)((int64_t)high - low + 1)));
}

/* Every other trial is extreme: its values sit at the ends of their ranges. */
static int32_t value(int32_t usual_low, int32_t usual_high, int32_t lowest, int32_t highest) {
    if (trial % 2 == 0) return between(usual_low, usual_high);
    return between(0, 3) == 0 ? between(lowest, highest) : between(0, 1) ? lowest : highest;
}

static void require(int holds, const char *what, const struct fw_path *path) {
    if (holds) return;
    fprintf(stderr, "trial %d, %s: %s\n", trial, fw_path_name(path), what);
    exit(1);
}

static void *zeros(size_t count, size_t size) { return blocks[block_count++] = calloc(count, size); }

static int32_t *ints(int count) { return zeros((size_t)count, sizeof(int32_t)); }

static int padded(int count) { return (count + FW_LANES - 1) / FW_LANES * FW_LANES; }

static struct fw_gmm random_gmm(void) {
    struct fw_gmm gmm = {.width = between(1, 50), .densities = between(1, 5)};
    int32_t *starts = ints(gmm.densities + 1);
    for (int d = 0; d < gmm.densities; d++)
        starts[d + 1] = starts[d] + (trial < 2 && d == 0 ? FW_MAX_MIXTURES : between(1, 40));
    const int lanes = padded(starts[gmm.densities]);
    gmm.pairs = (gmm.width + 1) / 2, gmm.groups = lanes / FW_LANES, gmm.starts = starts;
    float *centre = zeros(gmm.width, sizeof(float)), *gain = zeros(gmm.width, sizeof(float));
    for (int d = 0; d < gmm.width; d++) centre[d] = between(-9, 9), gain[d] = between(1, 4) / 2.0f;
    int16_t *table = zeros((size_t)lanes * gmm.pairs * 4, sizeof *table);
    int32_t *peaks = ints(lanes);
    for (int i = 0; i < lanes * gmm.pairs * 4; i++)
        table[i] = (int16_t)(i / (2 * FW_LANES) % 2 ? value(4000, 9000, 0, INT16_MAX)
                                                    : value(-500, 500, INT16_MIN, INT16_MAX));
    for (int g = 0; g < lanes; g++) peaks[g] = value(-3000, 0, -FW_MAX_PEAK_Q10, FW_MAX_PEAK_Q10);
    if (trial == 0) { /* equal Gaussians give the largest sum of terms */
        memset(table, 0, (size_t)lanes * gmm.pairs * 4 * sizeof *table);
        memset(peaks, 0, lanes * sizeof *peaks);
    }
    gmm.centre = centre, gmm.gain = gain, gmm.table = table, gmm.peaks_q10 = peaks;
    gmm.quantised = zeros(FW_BLOCK_ROWS * gmm.pairs * 2, sizeof(int16_t));
    gmm.gaussians_q10 = ints(FW_BLOCK_ROWS * lanes);
    return gmm;
}

/* The formula of api/gmm.h in doubles, which cannot wrap. */
static double gaussian_in_bits(const struct fw_gmm *gmm, const float *row, int g) {
    double distance = 0;
    for (int d = 0; d < 2 * gmm->pairs; d++) {
        const int16_t *mean = gmm->table + (g / FW_LANES * gmm->pairs + d / 2) * 4 * FW_LANES +
                              g % FW_LANES * 2 + d % 2;
        const float exact = d < gmm->width ? (row[d] - gmm->centre[d]) * gmm->gain[d] : 0;
        const double x = round(fmin(fmax(exact, -INT16_MAX), INT16_MAX));
        const double difference = fmin(fmax(x - *mean, INT16_MIN), INT16_MAX);
        distance += pow(floor(difference * mean[2 * FW_LANES] / 32768 + 0.5), 2);
    }
    return (gmm->peaks_q10[g] - fmin(distance, 1 << 30) / (1 << FW_DISTANCE_SHIFT)) / 1024;
}

static double density_in_bits(const struct fw_gmm *gmm, const float *row, int density) {
    double sum = -INFINITY;
    for (int g = gmm->starts[density]; g < gmm->starts[density + 1]; g++) {
        const double next = gaussian_in_bits(gmm, row, g);
        sum = fmax(sum, next) + log2(1 + exp2(-fabs(sum - next)));
    }
    return sum;
}

static void check_gmm(void) {
    static const float wild[] = {NAN, INFINITY, -INFINITY, 3e38f, -3e38f, 1e-42f, 40000, -40000};
    struct fw_gmm gmm = random_gmm();
    const int count = between(1, 23), scores = count * gmm.densities;
    const size_t shares = (size_t)count * gmm.starts[gmm.densities];
    float *rows = zeros(count * gmm.width, sizeof *rows);
    for (int i = 0; i < count * gmm.width; i++)
        rows[i] = trial % 2 && between(0, 1) ? wild[between(0, 7)] : between(-2000, 2000) / 4.0f;
    int32_t *wanted = ints(scores);
    float *wanted_shares = zeros(shares, sizeof(float));
    gmm.path = fw_path_at(0);
    fw_gmm_score(&gmm, rows, count, wanted, wanted_shares);
    for (int d = 0; d < gmm.densities; d++)
        require(fabs(wanted[d] / 1024.0 - density_in_bits(&gmm, rows, d)) < 0.005,
                "a score is not that of doubles", gmm.path);
    for (int index = 0; (gmm.path = fw_path_at(index)); index++) {
        int32_t *got = ints(scores);
        float *got_shares = zeros(shares, sizeof(float));
        fw_gmm_score(&gmm, rows, count, got, got_shares);
        require(!memcmp(got, wanted, scores * sizeof *got), "scores differ", gmm.path);
        require(!memcmp(got_shares, wanted_shares, shares * 4), "posteriors differ", gmm.path);
        for (int row = 0; row < count; row++)
            fw_gmm_score(&gmm, rows + row * gmm.width, 1, got + row * gmm.densities, NULL);
        require(!memcmp(got, wanted, scores * sizeof *got), "single rows differ", gmm.path);
    }
}

static int32_t random_arc(void) {
    return between(0, 3) ? value(-4000, 0, -FW_MAX_ARC_Q10, FW_MAX_ARC_Q10) : FW_IMPOSSIBLE_Q10;
}

static struct fw_graph random_graph(void) {
    struct fw_graph graph = {
        .labels = between(1, 9), .diagonals = between(0, 6), .streams = between(1, FW_MAX_STREAMS)};
    int32_t *last = ints(graph.labels), *offsets = ints(graph.diagonals);
    for (int label = 0; label < graph.labels; label++)
        last[label] = (graph.states += between(1, trial % 10 ? 5 : FW_MAX_OFFSET)) - 1;
    graph.padded = padded(graph.states);
    const int rival = between(0, graph.labels), arcs = graph.diagonals + graph.labels;
    if (rival < graph.labels) {
        graph.first_rival = rival ? last[rival - 1] + 1 : 0;
        graph.rivals = last[rival] + 1 - graph.first_rival;
    }
    int32_t *label_of = ints(graph.states), *densities = ints(graph.streams);
    int32_t *ties = ints(graph.streams * graph.padded), *starts = ints(graph.padded);
    int32_t *logs = ints(arcs * graph.padded);
    for (int s = 0, label = 0; s < graph.states; label += s++ == last[label]) label_of[s] = label;
    for (int stream = 0; stream < graph.streams; stream++) {
        densities[stream] = between(1, graph.states);
        for (int s = 0; s < graph.states; s++)
            ties[stream * graph.padded + s] = between(0, densities[stream] - 1);
    }
    for (int d = 0; d < graph.diagonals; d++)
        offsets[d] = between(0, 5) ? between(-2, 2) : value(-9, 9, -FW_MAX_OFFSET, FW_MAX_OFFSET);
    for (int s = 0; s < graph.padded; s++) {
        starts[s] = s < graph.states ? random_arc() : FW_IMPOSSIBLE_Q10;
        for (int arc = 0; arc < arcs; arc++) {
            const int source = arc < graph.diagonals ? s - offsets[arc] : s;
            const int inside = s < graph.states && source >= 0 && source < graph.states &&
                               label_of[source] == label_of[s];
            logs[arc * graph.padded + s] = inside ? random_arc() : FW_IMPOSSIBLE_Q10;
        }
    }
    graph.densities = densities, graph.ties = ties, graph.label_of = label_of;
    graph.last_states = last, graph.offsets = offsets;
    graph.starts_q10 = starts, graph.arcs_q10 = logs;
    return graph;
}

/* Decodes ROWS rows twice over, `block` at a time, and returns a digest of all that came out. */
static uint64_t decode(const struct fw_path *path, struct fw_graph graph, int lag, int block,
                       int32_t *const *scores, const int32_t *weights) {
    struct fw_viterbi viterbi = {
        .path = path, .graph = graph, .lag = lag,
        .scores_q10 = ints(graph.padded + 2 * FW_MAX_OFFSET) + FW_MAX_OFFSET,
        .rival_scores_q10 = ints(graph.padded + 2 * FW_MAX_OFFSET) + FW_MAX_OFFSET,
        .best_q10 = ints(graph.padded), .choices = ints(lag * graph.padded),
        .emissions_q10 = ints(lag * graph.padded), .rival_gains_q10 = ints(lag),
        .trail = ints(lag), .decided = zeros(lag + block, sizeof(struct fw_segment)),
    };
    uint64_t digest = 0;
    int64_t reached = 0;
    for (int pass = 0; pass < 2; pass++)
        for (int row = 0; row <= ROWS; row += block) {
            const int32_t *rows[FW_MAX_STREAMS];
            for (int s = 0; s < graph.streams; s++) rows[s] = scores[s] + row * graph.densities[s];
            const int count = row < ROWS ? fw_viterbi_push(&viterbi, rows, weights, block)
                                         : fw_viterbi_finish(&viterbi);
            require(viterbi.waiting < lag, "a row waits past the lag", path);
            for (const struct fw_segment *s = viterbi.decided; s < viterbi.decided + count; s++) {
                require(s->start == reached && s->end > reached, "segments do not tile", path);
                reached = s->end;
                digest = ((digest * 8191 + s->end) * 8191 + s->label) * 8191 + s->ratio_q10;
            }
        }
    require(reached == 2 * ROWS, "rows were lost", path);
    for (int s = 0; s < graph.states; s++) digest = digest * 8191 + viterbi.scores_q10[s];
    return digest;
}

static void check_viterbi(void) {
    const struct fw_graph graph = random_graph();
    const int lag = between(1, 70);
    int32_t *scores[FW_MAX_STREAMS], weights[FW_MAX_STREAMS];
    for (int s = 0; s < graph.streams; s++) {
        weights[s] = value(0, FW_UNIT_WEIGHT, 0, FW_MAX_WEIGHT);
        scores[s] = ints(ROWS * graph.densities[s]);
        for (int i = 0; i < ROWS * graph.densities[s]; i++)
            scores[s][i] = value(-9000, 0, -2 * FW_MAX_PEAK_Q10, FW_MAX_PEAK_Q10 + 12 * 1024);
    }
    const uint64_t wanted = decode(fw_path_at(0), graph, lag, ROWS, scores, weights);
    const struct fw_path *path;
    for (int index = 0; (path = fw_path_at(index)); index++)
        require(decode(path, graph, lag, between(1, 6), scores, weights) == wanted,
                "segments differ", path);
}

int main(int count, char **arguments) {
    const int trials = count > 1 ? atoi(arguments[1]) : DEFAULT_TRIALS;
    for (trial = 0; trial < trials; trial++) {
        random_state = (uint64_t)trial;
        check_gmm();
        check_viterbi();
        while (block_count) free(blocks[--block_count]);
    }
    for (int index = 0; fw_path_at(index); index++) puts(fw_path_name(fw_path_at(index)));
    return 0;
}

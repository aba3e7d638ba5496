/* Online Viterbi over HMMs joined end to start, in fixed memory.
 *
 * Arcs inside an HMM are stored by diagonal, so that they vectorise: diagonal d holds, for every
 * state s, the arc from state s - offsets[d]. A row is decided at most `lag` rows after it came,
 * from the best path at that moment. Nothing is pruned, so late evidence still counts.
 */
#pragma once
#include <stdint.h>

#define FW_IMPOSSIBLE_Q10 -1073741824
#define FW_MAX_ARC_Q10 67108864
#define FW_MAX_STREAMS 4
#define FW_UNIT_WEIGHT 4096
#define FW_MAX_WEIGHT 16384
#define FW_MAX_OFFSET 64

/* Rows from `start` up to `end`. */
struct fw_segment {
    int64_t start, end;
    int64_t ratio_q10; /* the path's gain over these rows, less that of the rival's best path */
    int32_t label;
};

struct fw_graph {
    int32_t states;
    int32_t padded; /* states, rounded up to FW_LANES; no arc leads into the padding */
    int32_t labels, diagonals, streams;
    int32_t first_rival, rivals; /* the states of the rival HMM, which is also run alone; may be none */
    const int32_t *densities;    /* [streams]: how many each has */
    const int32_t *ties;         /* [streams][padded]: the density of each state */
    const int32_t *label_of;     /* [states] */
    const int32_t *last_states;  /* [labels] */
    const int32_t *offsets;      /* [diagonals], within FW_MAX_OFFSET of zero */
    /* Each of these is FW_IMPOSSIBLE_Q10 or within FW_MAX_ARC_Q10 of zero. */
    const int32_t *starts_q10; /* [padded] */
    const int32_t *arcs_q10;   /* [diagonals + labels][padded]: last, from each label's end */
};

struct fw_viterbi {
    const struct fw_path *path;
    struct fw_graph graph;
    int32_t lag;
    int32_t *scores_q10;        /* [padded], with FW_MAX_OFFSET zeros before and after */
    int32_t *rival_scores_q10;  /* the same */
    int32_t *best_q10;          /* scratch: [padded] */
    int32_t *choices;           /* ring: [lag][padded], the row of arcs_q10 that won */
    int32_t *emissions_q10;     /* ring: [lag][padded] */
    int32_t *rival_gains_q10;   /* ring: [lag] */
    int32_t *trail;             /* ring: [lag], the states of the path last traced */
    struct fw_segment *decided; /* output: [lag + the most rows pushed at once] */
    /* The rest starts as zeros. */
    struct fw_segment open; /* ends at the first row that is not decided */
    int32_t last_state;     /* of the last row of `open` */
    int32_t oldest, waiting; /* the ring's rows */
    int32_t running;
};

/* Takes [count][densities] scores from fw_gmm_score for each stream, and weights from 0 to
 * FW_MAX_WEIGHT. Scores with no weight are not read. Returns how many segments it decided. */
int32_t fw_viterbi_push(struct fw_viterbi *viterbi, const int32_t *const *scores_q10,
                        const int32_t *weights, int32_t count);

/* Decides every row; the next push starts a new path. Returns how many segments it decided. */
int32_t fw_viterbi_finish(struct fw_viterbi *viterbi);

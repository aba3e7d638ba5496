/* One row of the Viterbi recursion. See path.h.
 *
 * Nothing overflows. Scores lie in [FLOOR, 0] and arcs in [-2^30, 2^26], so a candidate is above
 * -2^31; one over an impossible arc is below FLOOR and never wins. Each stream's emission is held
 * within 2^26, so a row's sum is within 2^28 and a new score within 2^30. */

enum { FLOOR_Q10 = -(1 << 29), MAX_EMISSION_Q10 = 1 << 26 };

INLINE TARGET void add_emissions(int32_t *restrict emissions, const int32_t *restrict scores,
                                 const int32_t *restrict ties, int states, int32_t weight) {
    for (int s = 0; s < states; s++) {
        /* In two halves, to stay in 32 bits: a score is within 2^25 and a weight within 2^14. */
        const int32_t score = scores[ties[s]];
        const int32_t weighted = (score >> 12) * weight + (((score & 4095) * weight + 2048) >> 12);
        emissions[s] += larger(smaller(weighted, MAX_EMISSION_Q10), -MAX_EMISSION_Q10);
    }
}

/* The best of the first `arcs` ways into the vector of states that starts at `first`. */
INLINE TARGET void choose_arcs(const struct fw_graph *graph, const int32_t *scores, int arcs,
                               int first, int32_t *best_out, int32_t *choice_out) {
    typedef int32_t lanes __attribute__((vector_size(VECTOR_BYTES), aligned(4), may_alias));
    lanes best = (lanes){0} + FLOOR_Q10, choice = (lanes){0} + NO_ARC;
    for (int arc = 0; arc < arcs; arc++) {
        lanes candidate = *(const lanes *)(graph->arcs_q10 + first + (ptrdiff_t)arc * graph->padded);
        if (arc < graph->diagonals)
            candidate += *(const lanes *)(scores + first - graph->offsets[arc]);
        else
            candidate += scores[graph->last_states[arc - graph->diagonals]];
        const lanes wins = candidate > best;
        best = (candidate & wins) | (best & ~wins);
        choice = (arc & wins) | (choice & ~wins);
    }
    *(lanes *)(best_out + first) = best;
    *(lanes *)(choice_out + first) = choice;
}

/* Adds the emissions and renormalises. Returns what the best path gained. */
INLINE TARGET int32_t settle(int32_t *restrict scores, const int32_t *restrict best,
                             const int32_t *restrict emissions, int count) {
    int32_t top = INT32_MIN;
    for (int s = 0; s < count; s++) top = larger(top, best[s] + emissions[s]);
    for (int s = 0; s < count; s++) scores[s] = larger(best[s] + emissions[s] - top, FLOOR_Q10);
    return top;
}

/* Takes row `row` of the streams' scores into place `slot` of the ring. */
static TARGET void advance(struct fw_viterbi *viterbi, const int32_t *const *streams,
                           const int32_t *weights, int row, int slot) {
    enum { STEP = VECTOR_BYTES / sizeof(int32_t) };
    const struct fw_graph graph = viterbi->graph;
    const int padded = graph.padded & -FW_LANES, rival = graph.first_rival;
    int32_t *scores = viterbi->scores_q10, *best = viterbi->best_q10;
    int32_t *choices = viterbi->choices + (ptrdiff_t)slot * padded;
    int32_t *emissions = viterbi->emissions_q10 + (ptrdiff_t)slot * padded;

    memset(emissions, 0, (size_t)padded * sizeof *emissions);
    for (int stream = 0; stream < graph.streams; stream++)
        if (weights[stream])
            add_emissions(emissions, streams[stream] + (ptrdiff_t)row * graph.densities[stream],
                          graph.ties + stream * padded, padded, weights[stream]);

    int32_t *rival_scores = viterbi->rival_scores_q10;
    for (int first = rival & -STEP; first < rival + graph.rivals; first += STEP)
        choose_arcs(&graph, rival_scores, graph.diagonals, first, best, choices);
    const int32_t rival_gain =
        settle(rival_scores + rival, best + rival, emissions + rival, graph.rivals);

    if (viterbi->running) {
        for (int first = 0; first < padded; first += STEP)
            choose_arcs(&graph, scores, graph.diagonals + graph.labels, first, best, choices);
    } else {
        for (int s = 0; s < padded; s++) {
            best[s] = larger(graph.starts_q10[s], FLOOR_Q10);
            choices[s] = NO_ARC;
        }
    }
    const int32_t gain = settle(scores, best, emissions, padded);
    viterbi->rival_gains_q10[slot] = graph.rivals ? rival_gain : gain;
}

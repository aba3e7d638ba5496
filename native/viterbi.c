#include "path.h"

/* Tracing back can cost `lag` steps, so an eighth of the ring is decided at a time. */
enum { DECISIONS_PER_LAG = 8, NOT_TRACED = -1 };

static int slot_after(const struct fw_viterbi *viterbi, int rows) {
    const int slot = viterbi->oldest + rows;
    return slot < viterbi->lag ? slot : slot - viterbi->lag;
}

static int source_of(const struct fw_graph *graph, int state, int choice) {
    if (choice == NO_ARC) return state;
    if (choice < graph->diagonals) return state - graph->offsets[choice];
    return graph->last_states[choice - graph->diagonals];
}

static int choice_at(const struct fw_viterbi *viterbi, int row, int state) {
    return viterbi->choices[(ptrdiff_t)slot_after(viterbi, row) * viterbi->graph.padded + state];
}

static void trace_back(struct fw_viterbi *viterbi) {
    int state = 0;
    for (int s = 1; s < viterbi->graph.states; s++)
        if (viterbi->scores_q10[s] > viterbi->scores_q10[state]) state = s;
    for (int row = viterbi->waiting - 1; row >= 0; row--) {
        int32_t *mark = viterbi->trail + slot_after(viterbi, row);
        if (*mark == state) break; /* from here back, the last trace holds */
        *mark = state;
        state = source_of(&viterbi->graph, state, choice_at(viterbi, row, state));
    }
}

static int close_segment(struct fw_viterbi *viterbi, int decided) {
    struct fw_segment *open = &viterbi->open;
    if (open->end > open->start) viterbi->decided[decided++] = *open;
    open->start = open->end;
    open->ratio_q10 = 0;
    return decided;
}

/* Decides the oldest `rows` rows, and returns the new count of decided segments. */
static int decide(struct fw_viterbi *viterbi, int rows, int decided) {
    const struct fw_graph *graph = &viterbi->graph;
    trace_back(viterbi);
    for (int row = 0; row < rows; row++) {
        const ptrdiff_t slot = slot_after(viterbi, row);
        const int state = viterbi->trail[slot], choice = choice_at(viterbi, row, state);
        /* A best path that has only changed its mind about where an event began is no repeat. */
        const int repeats =
            choice >= graph->diagonals && source_of(graph, state, choice) == viterbi->last_state;
        if (repeats || graph->label_of[state] != viterbi->open.label)
            decided = close_segment(viterbi, decided);
        viterbi->open.ratio_q10 +=
            viterbi->emissions_q10[slot * graph->padded + state] - viterbi->rival_gains_q10[slot];
        if (choice != NO_ARC && choice < graph->diagonals)
            viterbi->open.ratio_q10 += graph->arcs_q10[(ptrdiff_t)choice * graph->padded + state];
        viterbi->open.label = graph->label_of[state];
        viterbi->open.end++;
        viterbi->last_state = state;
    }
    viterbi->oldest = slot_after(viterbi, rows);
    viterbi->waiting -= rows;
    return decided;
}

int32_t fw_viterbi_push(struct fw_viterbi *viterbi, const int32_t *const *scores_q10,
                        const int32_t *weights, int32_t count) {
    int decided = 0;
    for (int row = 0; row < count; row++) {
        const int slot = slot_after(viterbi, viterbi->waiting);
        viterbi->path->advance(viterbi, scores_q10, weights, row, slot);
        viterbi->trail[slot] = NOT_TRACED;
        viterbi->running = 1;
        if (++viterbi->waiting == viterbi->lag)
            decided = decide(viterbi, larger(viterbi->lag / DECISIONS_PER_LAG, 1), decided);
    }
    return decided;
}

int32_t fw_viterbi_finish(struct fw_viterbi *viterbi) {
    viterbi->running = 0;
    memset(viterbi->rival_scores_q10, 0, (size_t)viterbi->graph.padded * sizeof(int32_t));
    return close_segment(viterbi, decide(viterbi, viterbi->waiting, 0));
}

/* The instruction sets that the GMM and Viterbi kernels are built for. All give the same bits. */
#pragma once

struct fw_path;

/* The paths that this CPU can run, slowest first; NULL after the last. */
const struct fw_path *fw_path_at(int index);
const char *fw_path_name(const struct fw_path *path);

#include "path.h"

const struct fw_path *fw_path_at(int index) {
    const struct fw_path *usable[3] = {&fw_portable};
    int count = 1;
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2")) usable[count++] = &fw_avx2;
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512vnni"))
        usable[count++] = &fw_avx512;
#elif defined(__aarch64__)
    usable[count++] = &fw_neon;
#endif
    return index >= 0 && index < count ? usable[index] : NULL;
}

const char *fw_path_name(const struct fw_path *path) { return path->name; }

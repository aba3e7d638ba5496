/* Compiles a function, with all that it calls, once more for AVX2, to be chosen at load time.
   Sums keep their order, so both give the same bits. Arm's baseline already has NEON. */
#include <stdint.h> /* defines __GLIBC__, whose loader makes the choice */

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define ALSO_WIDE __attribute__((flatten, target_clones("avx2", "default")))
#else
#define ALSO_WIDE
#endif

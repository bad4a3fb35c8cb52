#include "base/isa.h"

apo_isa apo_isa_widest(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq")) return APO_AVX512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return APO_AVX2;
#endif
    return APO_BASELINE;
}

const char *apo_isa_name(apo_isa isa) {
    static const char *const names[] = {"baseline", "avx2", "avx512"};
    return names[isa];
}

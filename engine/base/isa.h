/* Run-time choice of vector instructions. A file named *.simd.c is compiled once for each
 * instruction set, and defines one table of functions named APO_VARIANT(name). */
#ifndef APO_ISA_H
#define APO_ISA_H

typedef enum { APO_BASELINE, APO_AVX2, APO_AVX512 } apo_isa;

/* The widest set that this processor has. */
apo_isa apo_isa_widest(void);
const char *apo_isa_name(apo_isa isa);

#ifdef __x86_64__
#define APO_DECLARE_VARIANTS(type, name)                                                           \
    extern const type name##_baseline, name##_avx2, name##_avx512
#define APO_PICK(isa, name)                                                                        \
    ((isa) == APO_AVX512 ? &name##_avx512 : (isa) == APO_AVX2 ? &name##_avx2 : &name##_baseline)
#else
#define APO_DECLARE_VARIANTS(type, name) extern const type name##_baseline
#define APO_PICK(isa, name) ((void)(isa), &name##_baseline)
#endif
#endif

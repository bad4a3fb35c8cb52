/* What a double stands for. 0.1 is typed as a decimal, and no double equals it. */
#ifndef APO_DECIMAL_H
#define APO_DECIMAL_H
#include "bound/interval.h"

/* The number meant is the double plus the correction, give or take the doubt. */
typedef struct {
    double correction, doubt;
} apo_meaning;

/* A double that a decimal of up to 15 digits reads as means that decimal. Any other was computed,
 * as 1 / 3 or 0.1 * 3 is, and may mean any number between its two neighbours. */
apo_meaning apo_meaning_of(double value);

/* Holds both the double and what it means. */
apo_interval apo_meant_range(double value);
#endif

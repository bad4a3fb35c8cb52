/* What a double stands for. 0.1 is typed as a decimal, and no double equals it. */
#ifndef APO_DECIMAL_H
#define APO_DECIMAL_H
#include "bound/interval.h"

/* The exact number is the double plus the correction, give or take the radius. */
typedef struct {
    double correction, radius;
} apo_rounding_error;

/* A double that a decimal of up to 15 digits reads as means that decimal. Any other was computed,
 * as 1 / 3 or 0.1 * 3 is, and may mean any number between its two neighbours. */
apo_rounding_error apo_decimal_error(double value);

/* Holds both the double and what it means. */
apo_interval apo_decimal_range(double value);
#endif

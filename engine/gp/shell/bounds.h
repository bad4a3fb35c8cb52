#ifndef APO_SHELL_BOUNDS_H
#define APO_SHELL_BOUNDS_H
#include "expr/enclosure.h"

/* The enclosure of a Gaussian process in the expression graph. */
extern const apo_model_bounds apo_gp_bounds;
#endif

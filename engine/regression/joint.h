#ifndef APO_REGRESSION_JOINT_H
#define APO_REGRESSION_JOINT_H
#include <stddef.h>

enum { APO_MAX_JOINT = 32 };

/* The probability that none of `count` variables falls in its lower or upper tail, given those
 * tails' probabilities and the correlations of a Gaussian copula, as a full matrix. The integral is
 * good to about 1e-4, and is kept within the bounds that hold for any dependence. */
double apo_joint_probability(const double *below, const double *above, const double *correlations,
                             size_t count);
#endif

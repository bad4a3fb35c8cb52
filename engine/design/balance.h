/* Assigns runs to blocks, as nearly orthogonal to the model as possible (Cook and Nachtsheim,
 * 1989). */
#ifndef APO_BALANCE_H
#define APO_BALANCE_H
#include "base/context.h"
#include <stdint.h>

/* Gives each row a block below `count`, at most the number of rows; sizes differ by at most 1.
 * Seeks the least weighted sum of squares of the blocks' totals of each standardized column. */
apo_status apo_balance(apo_context *context, apo_rows rows, const double *weights, size_t count,
                       uint64_t key, size_t *blocks);
#endif

/* The columns of a model matrix, each a product of parts. A point has one coordinate for each
 * factor: a coded number, or a level's index from 0. */
#ifndef APO_BASIS_H
#define APO_BASIS_H
#include "base/sizes.h"
#include <stdbool.h>

enum { APO_MAX_COLUMNS = 1000, APO_MAX_POWER = 32 };

typedef struct {
    size_t input;
    size_t power;           /* from 1 */
    size_t minus;           /* an input to subtract first; `dim` for none */
    const double *contrast; /* if not NULL, the part is this at the level's index */
    size_t levels;
} apo_part;

/* Column c is the product of parts[first[c]] to parts[first[c + 1] - 1]; of none, it is 1. */
typedef struct {
    size_t dim, columns;
    const size_t *first;
    const apo_part *parts;
} apo_basis;

/* NaN for an index that is no level's. */
static inline double apo_part_value(const apo_part *part, size_t dim, const double *point) {
    const double x = point[part->input] - (part->minus < dim ? point[part->minus] : 0.0);
    if (part->contrast) {
        return x >= 0.0 && x < (double)part->levels ? part->contrast[(size_t)x] : __builtin_nan("");
    }
    double value = x;
    for (size_t k = 1; k < part->power; k++) {
        value *= x;
    }
    return value;
}

static inline double apo_basis_value(const apo_basis *basis, size_t column, const double *point) {
    double value = 1.0;
    for (size_t k = basis->first[column]; k < basis->first[column + 1]; k++) {
        value *= apo_part_value(&basis->parts[k], basis->dim, point);
    }
    return value;
}

/* Writes the value of every column at one point. */
void apo_basis_row(const apo_basis *basis, const double *point, double *row);
#endif

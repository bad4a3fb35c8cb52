#include "regression/basis.h"

void apo_basis_row(const apo_basis *basis, const double *point, double *row) {
    for (size_t column = 0; column < basis->columns; column++) {
        row[column] = apo_basis_value(basis, column, point);
    }
}

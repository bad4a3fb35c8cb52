#include "regression/basis.h"

void apo_basis_row(const apo_basis *basis, const double *point, double *row) {
    for (size_t column = 0; column < basis->columns; column++) {
        row[column] = apo_basis_value(basis, column, point);
    }
}

bool apo_basis_reads(const apo_basis *basis, size_t column, size_t input) {
    for (size_t k = basis->first[column]; k < basis->first[column + 1]; k++) {
        if (basis->parts[k].input == input || basis->parts[k].minus == input) return true;
    }
    return false;
}

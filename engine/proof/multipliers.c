/* The dual simplex method on a condensed tableau. Each row gives one variable in terms of the
 * columns' variables, which are 0. A variable is a plane's slack, or a coordinate's distance from a
 * face, which is at most 2. The first row is the cost, and none of its slopes is ever negative. */
#include "proof/multipliers.h"
#include <string.h>

static const double NEGLIGIBLE = 1e-11;

apo_programme apo_programme_in(apo_arena *arena, size_t dim, size_t most_planes) {
    return (apo_programme){.dim = dim,
                           .planes = apo_take_doubles(arena, most_planes * (dim + 1)),
                           .multipliers = apo_take_doubles(arena, most_planes),
                           .scales = apo_take_doubles(arena, most_planes),
                           .owners = apo_take(arena, dim + most_planes, sizeof(size_t))};
}

/* Starts at the corner where the cost is least, with slacks scaled to a like size. */
static void start(apo_programme *programme, size_t count) {
    const size_t dim = programme->dim;
    double *cost = programme->planes;
    for (size_t i = 1; i < count; i++) {
        double *row = apo_plane_at(programme, i), size = DBL_MIN;
        for (size_t j = 0; j <= dim; j++) {
            size += fabs(row[j]);
        }
        const double scale = programme->scales[i] = 1.0 / size;
        row[dim] *= -scale;
        for (size_t j = 0; j < dim; j++) {
            row[j] *= cost[j] < 0.0 ? scale : -scale;
            row[dim] -= row[j];
        }
        programme->owners[dim + i] = i;
    }
    for (size_t j = 0; j < dim; j++) {
        cost[j] = fabs(cost[j]);
        programme->owners[j] = 0;
    }
}

/* The row whose variable is most negative, or 0. A coordinate past its far face is first measured
 * from there. */
static size_t leaving_row(apo_programme *programme, size_t count) {
    const size_t dim = programme->dim;
    size_t leaving = 0;
    double least = -NEGLIGIBLE;
    for (size_t i = 1; i < count; i++) {
        double *row = apo_plane_at(programme, i);
        if (programme->owners[dim + i] == 0 && row[dim] > 2.0) {
            for (size_t j = 0; j <= dim; j++) {
                row[j] = -row[j];
            }
            row[dim] += 2.0;
        }
        if (row[dim] < least) {
            least = row[dim];
            leaving = i;
        }
    }
    return leaving;
}

/* The column that raises this row at the least cost, or `dim`. */
static size_t entering_column(const apo_programme *programme, const double *row) {
    size_t entering = programme->dim;
    double least = INFINITY;
    for (size_t j = 0; j < programme->dim; j++) {
        if (row[j] > NEGLIGIBLE && programme->planes[j] < least * row[j]) {
            least = programme->planes[j] / row[j];
            entering = j;
        }
    }
    return entering;
}

static void pivot(apo_programme *programme, size_t count, size_t leaving, size_t entering) {
    const size_t dim = programme->dim, owner = programme->owners[entering];
    double *solved = apo_plane_at(programme, leaving);
    const double inverse = 1.0 / solved[entering];
    solved[entering] = -1.0;
    for (size_t j = 0; j <= dim; j++) {
        solved[j] *= -inverse;
    }
    for (size_t i = 0; i < count; i++) {
        if (i == leaving) continue;
        double *row = apo_plane_at(programme, i);
        const double factor = row[entering];
        row[entering] = 0.0;
        for (size_t j = 0; j <= dim; j++) {
            row[j] += factor * solved[j];
        }
    }
    programme->owners[entering] = programme->owners[dim + leaving];
    programme->owners[dim + leaving] = owner;
}

static bool weigh(apo_programme *programme, size_t owner, double weight) {
    const double multiplier = owner > 0 ? weight * programme->scales[owner] : 0.0;
    if (!(multiplier > 0.0 && multiplier < INFINITY)) return false;
    programme->multipliers[owner] = multiplier;
    return true;
}

bool apo_find_multipliers(apo_programme *programme, size_t count) {
    const size_t dim = programme->dim;
    start(programme, count);
    size_t impossible = 0; /* a row that nothing can raise: it shows which planes conflict */
    for (size_t step = 0; impossible == 0 && step < 4 * dim + 8; step++) {
        const size_t leaving = leaving_row(programme, count);
        if (leaving == 0) break;
        const size_t entering = entering_column(programme, apo_plane_at(programme, leaving));
        if (entering == dim) {
            impossible = leaving;
        } else {
            pivot(programme, count, leaving, entering);
        }
    }
    memset(programme->multipliers, 0, count * sizeof(double));
    programme->multipliers[0] = impossible == 0 ? 1.0 : 0.0;
    const double *row = apo_plane_at(programme, impossible);
    bool any = impossible > 0 && weigh(programme, programme->owners[dim + impossible], 1.0);
    for (size_t j = 0; j < dim; j++) {
        any |= weigh(programme, programme->owners[j], impossible == 0 ? row[j] : -row[j]);
    }
    return any;
}

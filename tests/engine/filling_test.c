/* Sobol points are a digital net, and a Latin hypercube has one point in each slice. */
#include "check.h"
#include "space/filling.h"

enum { BITS = 10, COUNT = 1 << BITS, DIM = APO_MAX_DIM };

static double points[COUNT][DIM];

/* Whether the first `count` points fall evenly into a grid on the axes a and b. */
static bool is_even(size_t count, size_t a, size_t a_slices, size_t b, size_t b_slices) {
    size_t hits[COUNT] = {0};
    for (size_t i = 0; i < count; i++) {
        const double u = points[i][a], v = points[i][b];
        if (!(u > 0.0 && u < 1.0 && v > 0.0 && v < 1.0)) return false;
        const size_t cell =
            (size_t)(u * (double)a_slices) * b_slices + (size_t)(v * (double)b_slices);
        if (++hits[cell] > count / (a_slices * b_slices)) return false;
    }
    return true;
}

static void check_sobol(apo_arena *arena, uint64_t key) {
    apo_sobol sobol;
    REQUIRE(apo_sobol_init(&sobol, arena, DIM, key) == APO_OK);
    for (size_t i = 0; i < COUNT; i++) {
        apo_sobol_next(&sobol, points[i]);
    }
    for (size_t count = 1; count <= COUNT; count *= 2) {
        for (size_t j = 0; j < DIM; j++) {
            CHECK(is_even(count, j, count, j, 1), "%zu Sobol points miss a slice of axis %zu",
                  count, j);
        }
    }
    /* A pair's quality t is at most the sum of its polynomials' degrees, less one for each. */
    static const int excess[] = {0, 0, 1, 2, 2, 3, 3, 4, 4, 4};
    for (size_t b = 1; b < sizeof excess / sizeof *excess; b++) {
        for (size_t a = 0; a < b; a++) {
            const size_t cells = (size_t)COUNT >> (excess[a] + excess[b]);
            for (size_t slices = 1; slices <= cells; slices *= 2) {
                CHECK(is_even(COUNT, a, slices, b, cells / slices), "axes %zu and %zu are no net",
                      a, b);
            }
        }
    }
}

static void check_latin_hypercube(apo_arena *arena, size_t count) {
    REQUIRE(apo_latin_hypercube(arena, count, DIM, 1, (double *)points) == APO_OK);
    for (size_t j = 0; j < DIM; j++) {
        CHECK(is_even(count, j, count, j, 1), "%zu Latin points miss a slice of axis %zu", count,
              j);
    }
}

int main(void) {
    apo_context context;
    apo_context_init(&context);
    apo_arena arena = apo_arena_in(&context);
    check_sobol(&arena, 1);
    const double first = points[0][0];
    check_sobol(&arena, 2);
    CHECK(points[0][0] != first, "the key does not scramble");

    check_latin_hypercube(&arena, 1);
    check_latin_hypercube(&arena, 13);
    check_latin_hypercube(&arena, 1000);
    size_t together = 0;
    for (size_t i = 0; i < 1000; i++) {
        together += (points[i][0] < 0.5) == (points[i][1] < 0.5);
    }
    CHECK(together > 430 && together < 570, "the axes are not shuffled separately");
    apo_arena_free(&arena);
    return check_outcome();
}

#include "solver/region.h"
#include <float.h>
#include <math.h>
#include <string.h>

apo_status apo_gate_init(apo_gate *gate, apo_arena *arena, const apo_region *region) {
    *gate = (apo_gate){.region = region};
    if (region->constraints) {
        APO_TRY(apo_evaluator_init(&gate->constraints, arena, region->constraints));
    }
    if (region->filters) APO_TRY(apo_evaluator_init(&gate->filters, arena, region->filters));
    return APO_OK;
}

static apo_status test_all(apo_evaluator *tests, const double *point, bool *passed) {
    if (!*passed || !tests->program) return APO_OK;
    APO_TRY(apo_evaluate_block(tests, point, 1));
    for (size_t r = 0; r < tests->program->result_count; r++) {
        *passed &= apo_result(tests, r)[0] <= 0.0;
    }
    return APO_OK;
}

apo_status apo_gate_admits(apo_gate *gate, const double *point, bool *admitted) {
    const apo_region *region = gate->region;
    *admitted = true;
    APO_TRY(test_all(&gate->constraints, point, admitted));
    for (size_t i = 0; *admitted && i < region->taken.count; i++) {
        *admitted =
            !apo_domain_same(apo_region_spacing(region, i), point, apo_row(region->taken, i));
    }
    return test_all(&gate->filters, point, admitted);
}

apo_status apo_gate_shortfall(apo_gate *gate, const double *point, double *shortfall) {
    bool passed = true;
    APO_TRY(test_all(&gate->constraints, point, &passed));
    *shortfall = 0.0;
    for (size_t r = 0; !passed && r < gate->constraints.program->result_count; r++) {
        const double excess = apo_result(&gate->constraints, r)[0];
        *shortfall += isnan(excess) ? INFINITY : fmax(excess, 0.0);
    }
    APO_TRY(test_all(&gate->filters, point, &passed));
    if (!passed) *shortfall = fmax(*shortfall, DBL_MIN);
    return APO_OK;
}

double apo_region_size(const apo_region *region) {
    const size_t listed = region->candidates.count;
    return listed > 0 ? (double)listed : apo_domain_size(&region->domain);
}

void apo_region_point(const apo_region *region, size_t index, double *point) {
    if (region->candidates.count > 0) {
        memcpy(point, apo_row(region->candidates, index), region->domain.dim * sizeof *point);
    } else {
        apo_domain_point(&region->domain, index, point);
    }
}

bool apo_region_is_listable(const apo_region *region) {
    return region->candidates.count > 0 || apo_region_size(region) <= APO_MOST_LISTED;
}

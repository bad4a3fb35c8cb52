/* The first few axes are cut into cells. A point is listed in each cell that its zone reaches. */
#include "space/crowd.h"
#include "base/random.h"
#include <math.h>

enum { MOST_CELLS = 4, SPACINGS_PER_CELL = 16, FINEST = 1 << 20 };

struct apo_resident {
    const double *point;
    const apo_resident *next;
};

static bool has_cell_per_value(const apo_axis *axis) {
    return axis->categorical || (axis->spacing == 0.0 && isfinite(apo_axis_size(axis)));
}

static double cell_count(const apo_axis *axis) {
    if (has_cell_per_value(axis)) return apo_axis_size(axis);
    return 1.0 / fmax(SPACINGS_PER_CELL * axis->spacing, 1.0 / FINEST);
}

/* Never falls as the value rises, which is all that correctness needs. */
static uint64_t cell_of(const apo_axis *axis, double value) {
    if (has_cell_per_value(axis)) return (uint64_t)fmin(apo_axis_index(axis, value), 0x1p62);
    const double within = fmin(fmax(value, axis->lower), axis->upper);
    return (uint64_t)(cell_count(axis) * fmin(apo_axis_to_unit(axis, within), 1.0));
}

apo_status apo_crowd_init(apo_crowd *crowd, apo_arena *arena, const apo_domain *domain,
                          size_t most) {
    *crowd = (apo_crowd){.domain = domain, .bucket_count = most + 1};
    for (double cells = 1.0; crowd->sorted_axes < domain->dim && cells < (double)most;) {
        const apo_axis *axis = &domain->axes[crowd->sorted_axes++];
        cells *= fmax(1.0, fmin(cell_count(axis), apo_axis_size(axis)));
    }
    crowd->buckets = apo_take(arena, crowd->bucket_count + 1, sizeof *crowd->buckets);
    crowd->residents = apo_take(arena, MOST_CELLS * most + 1, sizeof *crowd->residents);
    return apo_arena_status(arena);
}

static void settle(apo_crowd *crowd, size_t bucket, const double *point) {
    apo_resident *resident = &crowd->residents[crowd->used++];
    *resident = (apo_resident){point, crowd->buckets[bucket]};
    crowd->buckets[bucket] = resident;
}

void apo_crowd_add(apo_crowd *crowd, const double *point) {
    uint64_t keys[MOST_CELLS] = {0};
    size_t count = 1;
    for (size_t j = 0; j < crowd->sorted_axes; j++) {
        const apo_axis *axis = &crowd->domain->axes[j];
        double lower, upper;
        apo_axis_zone(axis, point[j], &lower, &upper);
        const uint64_t first = cell_of(axis, lower), reached = cell_of(axis, upper) - first + 1;
        if (reached > MOST_CELLS || count * reached > MOST_CELLS) {
            settle(crowd, crowd->bucket_count, point);
            return;
        }
        for (size_t step = reached; step-- > 0;) {
            for (size_t k = 0; k < count; k++) {
                keys[step * count + k] = apo_subkey(keys[k], first + step);
            }
        }
        count *= reached;
    }
    for (size_t k = 0; k < count; k++) {
        settle(crowd, keys[k] % crowd->bucket_count, point);
    }
}

static bool bucket_has(const apo_crowd *crowd, size_t bucket, const double *point) {
    for (const apo_resident *other = crowd->buckets[bucket]; other; other = other->next) {
        if (apo_domain_same(crowd->domain, point, other->point)) return true;
    }
    return false;
}

bool apo_crowd_has(const apo_crowd *crowd, const double *point) {
    uint64_t key = 0;
    for (size_t j = 0; j < crowd->sorted_axes; j++) {
        key = apo_subkey(key, cell_of(&crowd->domain->axes[j], point[j]));
    }
    return bucket_has(crowd, key % crowd->bucket_count, point) ||
           bucket_has(crowd, crowd->bucket_count, point);
}

#include "proof/subtree.h"

/* A box whose squared size fell below this share is bounded again before it is split. */
static const double BOUND_AGAIN = 0.85;
static const double NARROWEST = 1e-13; /* of the domain's width */

/* Guesses that promise no gain are still tried this often, or a search could follow the contour of
 * the threshold for ever, never seeing that the points on it beat the incumbent. */
enum { TRY_ANYWAY = 16 };

/* A model's inputs count in length scales. Variables that anything else bends or limits count at
 * least by their share of the domain. */
static void find_scales(apo_explorer *explorer, const apo_problem *problem) {
    const apo_relaxer *relaxer = &explorer->pruner.relaxer;
    const size_t dim = problem->program->dim;
    double longest = 0.0;
    for (size_t j = 0; j < dim; j++) {
        explorer->scales.at[j] = sqrt(relaxer->metric.at[j]) / relaxer->frame.unit.at[j];
        longest = apo_max(longest, explorer->scales.at[j] * problem->widths.at[j]);
    }
    for (size_t j = 0; j < dim; j++) {
        const unsigned wanted = problem->for_tests.wanted[apo_term_of(j, 0)];
        if (!problem->program->used[apo_term_of(j, 0)] || problem->widths.at[j] == 0.0) continue;
        const bool counts = !relaxer->models_are_direct || (wanted & APO_RANGE) ||
                            (wanted && problem->goal_count > 1);
        const double share = (longest > 0.0 ? longest : 1.0) / problem->widths.at[j];
        explorer->scales.at[j] = apo_max(explorer->scales.at[j], counts ? share : 1e-6 * share);
    }
}

apo_status apo_explorer_init(apo_explorer *explorer, const apo_problem *problem,
                             const apo_ball *ball, const apo_contour *contour) {
    explorer->box = apo_take(&explorer->arena, 1, apo_box_size(problem->program->dim));
    explorer->other = apo_take(&explorer->arena, 1, apo_box_size(problem->program->dim));
    APO_TRY(apo_pruner_init(&explorer->pruner, &explorer->arena, problem, ball, contour));
    find_scales(explorer, problem);
    return APO_OK;
}

static double frame_width(const apo_axis *axis, apo_interval range) {
    return axis->logarithmic ? log(range.hi / range.lo) : range.hi - range.lo;
}

static double squared_size(const apo_explorer *explorer, const apo_box *box) {
    const apo_domain *domain = &explorer->pruner.problem->region->domain;
    double sum = 0.0;
    for (size_t j = 0; j < domain->dim; j++) {
        const double width =
            frame_width(&domain->axes[j], box->sides[j].range) * explorer->scales.at[j];
        sum += width * width;
    }
    return sum;
}

/* Categories go first: models have close bounds only where each has one level. */
bool apo_bisect(const apo_explorer *explorer, apo_box *box, apo_box *other) {
    const apo_problem *problem = explorer->pruner.problem;
    const apo_domain *domain = &problem->region->domain;
    size_t chosen = domain->dim;
    double longest = 0.0, cut = 0.0;
    for (size_t j = 0; j < domain->dim; j++) {
        const apo_axis *axis = &domain->axes[j];
        const apo_interval range = box->sides[j].range;
        const double width = frame_width(axis, range), scale = explorer->scales.at[j];
        const double length = axis->categorical && width * scale > 0.0 ? INFINITY : width * scale;
        if (!(length > longest)) continue;
        double middle = axis->logarithmic ? sqrt(range.lo) * sqrt(range.hi) : apo_middle(range);
        if (apo_axis_size(axis) < INFINITY) {
            middle = middle >= range.lo && middle < range.hi ? middle : range.lo;
        } else if (!(middle > range.lo && middle < range.hi) ||
                   width < NARROWEST * problem->widths.at[j]) {
            continue;
        }
        chosen = j;
        longest = length;
        cut = middle;
    }
    if (chosen < domain->dim) apo_box_split(domain, chosen, cut, box, other);
    return chosen < domain->dim;
}

/* If the guess is the same experiment as a taken point, cuts off a part of the box that is not. If
 * the whole box is, it is *empty. */
static bool split_around_taken(const apo_region *region, apo_box *box, apo_box *other,
                               const double *guess, bool *empty) {
    const apo_domain *domain = &region->domain;
    for (size_t i = 0; i < region->taken.count; i++) {
        const double *taken = apo_row(region->taken, i);
        if (!apo_domain_same(domain, guess, taken)) continue;
        size_t chosen = domain->dim;
        double longest = -1.0, cut = 0.0;
        for (size_t j = 0; j < domain->dim; j++) {
            const apo_axis *axis = &domain->axes[j];
            const apo_interval range = box->sides[j].range;
            apo_interval zone;
            apo_axis_zone(axis, taken[j], &zone.lo, &zone.hi);
            if (!(range.hi > zone.lo && range.lo < zone.hi) &&
                !(range.lo == range.hi && range.lo == taken[j]) && apo_axis_size(axis) == INFINITY)
                return false;
            if (range.hi < zone.lo || range.lo > zone.hi) return false;
            const double below = zone.lo - range.lo, above = range.hi - zone.hi;
            const double length = apo_max(below, above) / (axis->upper - axis->lower);
            if (apo_max(below, above) <= 0.0 || !(length > longest)) continue;
            chosen = j;
            longest = length;
            cut = below < above                     ? zone.hi
                  : apo_axis_size(axis) == INFINITY ? zone.lo
                                                    : nextafter(zone.lo, -INFINITY);
        }
        *empty = chosen == domain->dim;
        if (!*empty) apo_box_split(domain, chosen, cut, box, other);
        return true;
    }
    return false;
}

static bool is_point(const apo_box *box, size_t dim) {
    for (size_t j = 0; j < dim; j++) {
        if (box->sides[j].range.lo != box->sides[j].range.hi) return false;
    }
    return true;
}

/* A guess on the edge of a taken point's zone is not allowed, so some tries are moved inward. */
static void read_guess(const apo_domain *domain, const apo_box *box, double inward, double *point) {
    for (size_t j = 0; j < domain->dim; j++) {
        const apo_side *side = &box->sides[j];
        point[j] = side->guess + inward * (apo_middle(side->range) - side->guess);
        if (side->range.lo < side->range.hi) point[j] = apo_axis_round(&domain->axes[j], point[j]);
    }
}

/* Leaves the children of the explorer's box on the stack, the more promising one on top. */
static apo_status branch(apo_explorer *explorer, apo_subtree *subtree, double size_before) {
    const apo_region *region = explorer->pruner.problem->region;
    apo_box *box = explorer->box;
    double guess[APO_MAX_VARIABLES];
    bool empty = false;
    read_guess(&region->domain, box, 0.0, guess);
    box->depth = apo_least(box->depth + 1, APO_DEEPEST); /* the box above still holds this one */
    if (split_around_taken(region, box, explorer->other, guess, &empty)) {
        if (empty) return APO_OK;
    } else if (squared_size(explorer, box) < BOUND_AGAIN * size_before) {
        return apo_boxes_push(&subtree->open, box);
    } else if (!apo_bisect(explorer, box, explorer->other)) {
        return apo_boxes_push(&subtree->stuck, box);
    }
    APO_TRY(apo_boxes_push(&subtree->open, explorer->other));
    return apo_boxes_push(&subtree->open, box);
}

static apo_status visit(apo_explorer *explorer, apo_subtree *subtree) {
    const apo_problem *problem = explorer->pruner.problem;
    const apo_domain *domain = &problem->region->domain;
    apo_seeker *seeker = &explorer->seeker;
    apo_box *box = explorer->box;
    const double size = squared_size(explorer, box), before = seeker->best.cost;
    const bool was_point = is_point(box, domain->dim);
    double point[APO_MAX_VARIABLES];
    bool empty, allowed = true;
    APO_TRY(apo_prune(&explorer->pruner, box, apo_threshold(problem, before), &empty));
    if (empty) return APO_OK;

    const bool promises = !(explorer->pruner.margin + explorer->pruner.doubt >= 0.0);
    read_guess(domain, box,
               subtree->nodes % 2 == 0 && problem->region->taken.count > 0 ? 0.01 : 0.0, point);
    if (is_point(box, domain->dim)) {
        APO_TRY(apo_seek_exactly(seeker, point, &allowed));
    } else if (promises || subtree->nodes % TRY_ANYWAY == 0 || size == 0.0) {
        APO_TRY(apo_seek_at(seeker, point));
    }
    if (!allowed) return APO_OK;
    if ((size == 0.0 && seeker->best.cost < before) || (!was_point && is_point(box, domain->dim)))
        return apo_boxes_push(&subtree->open, box);
    return branch(explorer, subtree, size);
}

apo_status apo_explore(apo_explorer *explorer, apo_subtree *subtree) {
    explorer->seeker.best = subtree->best;
    while (subtree->open.count > 0 && subtree->nodes < subtree->most_nodes &&
           apo_now() < subtree->deadline) {
        APO_TRY(apo_check_cancelled(explorer->arena.context));
        apo_boxes_take(&subtree->open, subtree->open.count - 1, explorer->box);
        subtree->nodes++;
        APO_TRY(visit(explorer, subtree));
    }
    subtree->best = explorer->seeker.best;
    return APO_OK;
}

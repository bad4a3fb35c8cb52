/* Local search over mixed factors: gradient steps where they exist, and moves to neighbours. */
#ifndef APO_CLIMB_H
#define APO_CLIMB_H
#include "base/random.h"
#include "solver/restore.h"

/* One thread's means of climbing. */
typedef struct {
    apo_context *context;
    apo_gate gate;
    apo_restorer restorer;
    apo_evaluator score;
    apo_error_tracker score_errors;
    double *neighbours, *scores;
} apo_climber;

apo_status apo_climber_init(apo_climber *climber, apo_arena *arena, const apo_region *region,
                            const apo_program *score);

/* Whether the gate admits a point, and no undefined step or overflow lies behind its score. */
apo_status apo_climber_admits(apo_climber *climber, const double *point, double score,
                              bool *admitted);

/* From an admitted point with score *value to an admitted point that scores no less. */
apo_status apo_climb(apo_climber *climber, apo_random *random, double *point, double *value);
#endif

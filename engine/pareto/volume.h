/* The exact volume that points dominate above a reference. */
#ifndef APO_VOLUME_H
#define APO_VOLUME_H
#include "pareto/front.h"

/* The largest front that is measured: the work grows exponentially with the objectives. */
size_t apo_hypervolume_limit(size_t dim);

/* APO_EINVAL if the front above the reference exceeds that limit. */
apo_status apo_hypervolume(apo_context *context, apo_rows points, const double *reference,
                           double *volume);
#endif

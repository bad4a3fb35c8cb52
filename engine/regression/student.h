#ifndef APO_STUDENT_H
#define APO_STUDENT_H
#include "expr/operation.h"

/* t_cdf(t, df). Its bounds are close where df is a constant from 1 to APO_MOST_BOUNDED_DF. */
extern const apo_operation apo_op_t_cdf;

enum { APO_MOST_BOUNDED_DF = 1000 };
#endif

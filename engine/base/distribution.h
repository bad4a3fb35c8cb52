/* Student's t, Fisher's F and the normal quantile. Degrees of freedom need not be whole; they must
 * be above 0, and count as 1e10 beyond that. Arguments outside a function's domain give NaN. */
#ifndef APO_DISTRIBUTION_H
#define APO_DISTRIBUTION_H

double apo_normal_quantile(double probability);

double apo_t_pdf(double t, double df);
double apo_t_cdf(double t, double df);
double apo_t_quantile(double probability, double df);

/* P(F > f), and the f at which that is `tail`. Small tails keep their relative accuracy. */
double apo_f_tail(double f, double df1, double df2);
double apo_f_critical(double tail, double df1, double df2);

/* P(F > f) where the numerator's normal variables have squared means that add up to
 * `noncentrality`: the power of a test. Beyond 1e9, the numerator counts as its mean. */
double apo_noncentral_f_tail(double f, double df1, double df2, double noncentrality);
#endif

#include "expr/decimal.h"
#include <stddef.h>

/* The powers of ten that are doubles. */
static const double TENS[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                              1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                              1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

static apo_rounding_error corrected_by(double correction) {
    return (apo_rounding_error){correction, DBL_EPSILON * fabs(correction)};
}

apo_rounding_error apo_decimal_error(double value) {
    const double size = fabs(value);
    if (!isfinite(value) || (size <= 0x1p53 && value == floor(value)))
        return (apo_rounding_error){0};
    const size_t most = sizeof TENS / sizeof *TENS - 1;
    for (size_t zeros = 1; size >= 1e15 && zeros <= most; zeros++) {
        const double digits = round(value / TENS[zeros]);
        if (fabs(digits) < 1e15 && digits * TENS[zeros] == value)
            return corrected_by(fma(digits, TENS[zeros], -value));
    }
    size_t places = most;
    while (places > 0 && size * TENS[places] >= 1e15) {
        places--;
    }
    /* A quotient of two whole numbers is the double that the decimal text reads as. */
    const double scale = TENS[places], digits = round(value * scale);
    if (places == 0 || digits / scale != value)
        return (apo_rounding_error){0.0, 0.99 * (size - nextafter(size, 0.0))};
    return corrected_by(fma(-value, scale, digits) / scale);
}

apo_interval apo_decimal_range(double value) {
    if (apo_decimal_error(value).radius == 0.0) return apo_point(value);
    return (apo_interval){nextafter(value, -INFINITY), nextafter(value, INFINITY)};
}

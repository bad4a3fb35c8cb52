/* Numbers as text, with a decimal point whatever the host's locale. */
#ifndef APO_NUMBER_H
#define APO_NUMBER_H
#include <stdbool.h>

enum { APO_NUMBER_SIZE = 32 };

/* Accepts only finite decimal numbers such as 760., .11 and -1e5, with nothing around them. */
bool apo_parse_number(const char *text, double *value);

/* Writes `value` to `digits` significant digits (at most 17) or, where `digits` is 0, to the fewest
 * from 15 up that read back exactly. */
void apo_format_number(double value, int digits, char text[APO_NUMBER_SIZE]);
#endif

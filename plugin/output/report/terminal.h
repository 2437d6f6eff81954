/* SPDX-License-Identifier: LGPL-2.1 */
/* What changes when a report goes to a terminal: colour, its size and a pager. */
#ifndef SF_REPORT_TERMINAL_H
#define SF_REPORT_TERMINAL_H

#include "output/aggregate/options.h"

/* Whether standard output is a terminal that shows colour, and NO_COLOR does not forbid it. */
bool sf_terminal_has_color(void);

/* Sets the width and the height, if standard output is a terminal and @options ask for text. */
void sf_terminal_measure(struct sf_report_options *options);

/* Shows the memory buffer @text on standard output, through the user's pager if it is long. */
int sf_terminal_page(const struct sf_out *text, struct sf_error *err);

#endif

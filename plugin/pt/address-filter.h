/* SPDX-License-Identifier: LGPL-2.1 */
/* perf's address filters, such as "filter main @ ./app", which Intel PT applies in hardware. */
#ifndef SF_PT_ADDRESS_FILTER_H
#define SF_PT_ADDRESS_FILTER_H

#include "base/error.h"

/* A zeroed one is empty. */
struct sf_address_filter {
	char *text; /* in the kernel's syntax, or NULL; the owner frees it */
	unsigned int ranges;
	bool in_file; /* some range lies in a file, not in the kernel */
};

/* Whether @text, from a --filter, is meant as address filters rather than as an expression. */
bool sf_address_filter_is_one(const char *text);

/* Looks up the symbols in @text, and adds its ranges. */
int sf_address_filter_add(struct sf_address_filter *filter, const char *text, struct sf_error *err);

#endif

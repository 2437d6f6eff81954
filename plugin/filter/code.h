/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * The comparisons of sym, dso, stack and mapping that the kernel can rule out. It knows only
 * addresses, so these say which answers a name excludes, as the SF_NOT_* bits of code-tables.h.
 */
#ifndef SF_FILTER_CODE_H
#define SF_FILTER_CODE_H

#include "code-tables.h"
#include "filter/filter.h"
#include "model/fields.h"

/* Those of all events. A zeroed set is empty. Once it is filled, any thread may ask it. */
struct sf_code_tests {
	const struct sf_test *at[SF_CODE_TESTS];
	size_t count;
};

/*
 * Adds the comparisons of @bound whose fields are among @available (SF_HAS_*), while there is room.
 * That must come before it is compiled, and @bound must outlive @tests.
 */
void sf_code_tests_add(struct sf_code_tests *tests, struct sf_bound_filter *bound, u64 available);

/* All the bits of those that compare a field of @type. */
u64 sf_code_tests_bits(const struct sf_code_tests *tests, enum sf_type type);
/* What a value of the field of @type rules out. @text is NULL if there is none. */
u64 sf_code_tests_judge(const struct sf_code_tests *tests, enum sf_type type, const char *text,
			size_t len);
/* What an address rules out by being far from the heap. */
u64 sf_code_tests_outside_heap(const struct sf_code_tests *tests);
/* What is ruled out of the code that the kernel generates, whose names cannot be known ahead. */
u64 sf_code_tests_of_generated(const struct sf_code_tests *tests);

#endif

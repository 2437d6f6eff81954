/* SPDX-License-Identifier: LGPL-2.1 */
/* Binary search. It is a macro so that the comparison is compiled in place. */
#ifndef SF_BASE_SEARCH_H
#define SF_BASE_SEARCH_H

#include <stddef.h>

/*
 * The lowest index below @count for which @test is true, or @count if there is none. @test is an
 * expression in the variable that @index names, and once true it must stay true for higher indexes:
 *
 *	sf_search_first(i, count, sorted[i] >= wanted)
 */
#define sf_search_first(index, count, test)                \
	({                                                 \
		size_t low_ = 0, high_ = (count);          \
                                                           \
		while (low_ < high_) {                     \
			size_t index = (low_ + high_) / 2; \
                                                           \
			if (test)                          \
				high_ = index;             \
			else                               \
				low_ = index + 1;          \
		}                                          \
		low_;                                      \
	})

#endif

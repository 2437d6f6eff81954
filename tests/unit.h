/* SPDX-License-Identifier: LGPL-2.1 */
/* What every unit test includes. A test program runs the test named as its argument, or all. */
#ifndef SF_UNIT_H
#define SF_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

/* cmocka 2 deprecates assertions whose successors cmocka 1 lacks. */
#define CMOCKA_DISABLE_DEPRECATION_WARNINGS
#include <cmocka.h>

#define UNIT_MAIN(...)                                                 \
	int main(int argc, char **argv)                                \
	{                                                              \
		const struct CMUnitTest tests[] = { __VA_ARGS__ };     \
                                                                       \
		if (argc > 1)                                          \
			cmocka_set_test_filter(argv[1]);               \
		return cmocka_run_group_tests(tests, NULL, NULL) != 0; \
	}

#define skip_because(reason)                                \
	do {                                                \
		print_message("skip reason: %s\n", reason); \
		skip();                                     \
	} while (0)

#endif

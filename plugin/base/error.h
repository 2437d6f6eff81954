/* SPDX-License-Identifier: LGPL-2.1 */
/* Errors, which travel up to the verb, and notices, which go to standard error at once. */
#ifndef SF_BASE_ERROR_H
#define SF_BASE_ERROR_H

#include "base/util.h"

struct sf_error {
	bool usage; /* what the user typed is at fault: exit status 2 */
	char text[4096];
};

/* Sets the message: the cause, then the fix. It may span lines and may quote err->text. */
void sf_error_set(struct sf_error *err, bool usage, const char *fmt, ...) sf_printf_like(3, 4);

/* Both evaluate to a negative errno, for "return sf_fail(...)". */
#define sf_fail(err, code, ...)                        \
	({                                             \
		int code_ = (code);                    \
		sf_error_set(err, false, __VA_ARGS__); \
		code_ < 0 ? code_ : -EIO;              \
	})
#define sf_fail_usage(err, ...) (sf_error_set(err, true, __VA_ARGS__), -EINVAL)

/* Fails with -errno, and adds ": " and its description to the message. */
#define sf_fail_errno(err, fmt, ...) \
	sf_fail(err, -errno, fmt ": %s", ##__VA_ARGS__, strerror(errno))

/* Prints the error with control characters made visible, and returns the exit status. */
int sf_error_report(const struct sf_error *err);

/* One line, headed "warning:" or "note:". Quiet mode drops notes. */
void sf_warn(const char *fmt, ...) sf_printf_like(1, 2);
void sf_note(const char *fmt, ...) sf_printf_like(1, 2);
void sf_set_quiet(bool quiet);

#endif

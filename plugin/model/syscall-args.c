// SPDX-License-Identifier: LGPL-2.1
#include "model/syscall-args.h"

#include <event-parse.h>

#include "base/util.h"

static bool is_among(const char *type, const char *const *types, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!strcmp(type, types[i]))
			return true;
	return false;
}

unsigned int sf_signed_syscall_arg(const struct tep_format_field *arg)
{
	static const char *const ints[] = { "int",	    "pid_t", "clockid_t",
					    "timer_t",	    "mqd_t", "key_t",
					    "key_serial_t", "rwf_t", "__s32" };
	static const char *const longs[] = { "long", "off_t", "loff_t" };
	const char *type = arg->type;

	if (arg->flags & TEP_FIELD_IS_SIGNED || (arg->size != 4 && arg->size != 8) ||
	    strcmp(arg->event->system ?: "", "syscalls") != 0)
		return 0;
	if (!strncmp(type, "const ", strlen("const ")))
		type += strlen("const ");
	if (is_among(type, ints, ARRAY_SIZE(ints)))
		return 4;
	return is_among(type, longs, ARRAY_SIZE(longs)) ? arg->size : 0;
}

// SPDX-License-Identifier: LGPL-2.1
/* The event syntax. $SYSFS_PATH may name a copy of sysfs that has more PMUs than this machine. */
#include "event/event.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	sf_cleanup(free) char *text = sf_strndup((const char *)data, size);
	struct sf_event_specs specs = { 0 };
	struct sf_error err = { 0 };
	int ret = sf_event_parse(&specs, text, &err);

	/* Either events, each with a name and a unit, or a message. */
	if (ret ? specs.count || !err.text[0] : !specs.count || specs.at[0].group_member)
		abort();
	sf_vec_for_each(spec, &specs)
		if (!spec->name[0] || !spec->unit || !spec->fields)
			abort();
	sf_event_specs_release(&specs);
	return 0;
}

// SPDX-License-Identifier: LGPL-2.1
/* tool-verdict FILTER DATA_SRC...: prints, for each, C's verdict, the kernel's, and its words. */
#include "data-src.h"
#include "filter/rig.h"

int main(int argc, char **argv)
{
	void *state;
	struct rig *rig;

	if (argc < 2 || rig_start(&state))
		return 2;
	rig = state;
	rig_bind(rig, argv[1]);
	rig_load(rig, SF_HAS_DATA_SRC);
	for (int i = 2; i < argc; i++) {
		struct sf_values in_kernel = { SF_HAS_DATA_SRC,
					       .data_src = strtoull(argv[i], NULL, 0) };
		struct sf_record record = { .v = in_kernel };

		record.v.mem = sf_mem_decode(record.v.data_src);
		printf("%u %u", sf_bound_filter_test(rig->bound, &record),
		       rig_run(rig, &in_kernel));
		for (int part = 0; part < SF_MEM_PARTS; part++)
			printf(" %s", sf_mem_word(part, sf_mem_get(&in_kernel.mem, part)));
		putchar('\n');
	}
	return rig_stop(&state);
}

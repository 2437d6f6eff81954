// SPDX-License-Identifier: LGPL-2.1
/* A whole perf.data, through the reader and the pipeline, with the IBS printers at the end. */
#include <sys/mman.h>

#include "base/file.h"
#include "files/perfdata/perfdata.h"
#include "pipeline/pipeline.h"
#include "print/ibs.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static volatile u64 touched;

static void touch(const void *bytes, size_t len)
{
	if (len)
		touched += sf_hash_bytes(bytes, len);
}

/* Reads all that a record points to, so that the sanitizer sees a bad pointer or length. */
static int take_record(struct sf_sink *sink, struct sf_record *record, struct sf_error *err)
{
	const struct sf_raw_stack *stack = &record->raw_stack;
	struct sf_ibs_sample ibs = { record->raw, record->raw_size,
				     record->event->raw == SF_RAW_IBS_FETCH };
	char text[SF_IBS_MAX_TEXT];

	touch(record->raw, record->raw_size);
	touch(record->branches, record->nr_branches * sizeof(*record->branches));
	touch(stack->ips, stack->nr_ips * sizeof(*stack->ips));
	touch(stack->regs, __builtin_popcountll(stack->regs_mask) * sizeof(*stack->regs));
	touch(stack->user, stack->user_size);
	if (sf_ibs_text(&ibs, text) != strlen(text))
		abort();
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* With this, no path in the input leads to a file. */
	const struct sf_read_options options = { .symfs = "/dev/null" };
	struct sf_sink sink = { .wants = SF_HAS_COMM | SF_HAS_PROCESS, .record = take_record };
	sf_cleanup(close) int fd = memfd_create("perf.data", MFD_CLOEXEC);
	sf_cleanup(free) char *path = sf_format("/proc/self/fd/%d", fd);
	sf_cleanup(sf_source_free) struct sf_source *source = NULL;
	struct sf_error err = { 0 };
	int ret;

	if (fd < 0 || sf_write_all(fd, data, size))
		abort();
	ret = sf_perfdata_open(path, &options, &source, &err);
	if (!ret)
		ret = sf_pipeline_run(&(struct sf_pipeline_options){ source, &sink }, &err);
	if (ret && !err.text[0])
		abort();
	return 0;
}

// SPDX-License-Identifier: LGPL-2.1
/*
 * recover, from a spool to a trace.dat. The input is cut into records for the streams of a made-up
 * recording, or else it overwrites part of the manifest.
 */
#include <fcntl.h>

#include "cmd/finish.h"
#include "record/capture/describe.h"
#include "record/plan/rig.h"

#define OPTIONS                                                                      \
	"-g -d -e faults --filter uid==0||sym==a -e minor-faults/call-graph=dwarf/ " \
	"-e offcpu --filter stack==a -e major-faults --filter uid==0||id==1"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const u32 types[] = {
	PERF_RECORD_SAMPLE, PERF_RECORD_MMAP2,	PERF_RECORD_COMM,    PERF_RECORD_FORK,
	PERF_RECORD_EXIT,   PERF_RECORD_CGROUP, PERF_RECORD_KSYMBOL, SF_NOTE_COUNTS,
	SF_NOTE_FTRACE,	    SF_NOTE_ROOT,	SF_NOTE_LIVE_THREAD,
};

static const struct sf_plan *plan_with(bool tracepoints)
{
	static struct rig *rigs[2];
	struct rig *rig = rigs[tracepoints];

	if (rig)
		return &rig->plan;
	rig = rigs[tracepoints] = rig_new(2, 8 * GIB, OPTIONS);
	if (tracepoints) {
		rig_add_tracepoint(&rig->options.events, "first", 1);
		rig_add_tracepoint(&rig->options.events, "second", 2);
		rig_add_tracepoint(&sf_vec_add(&rig->options.traces)->events, "traced", 3);
	}
	if (rig_plan(rig))
		abort();
	return &rig->plan;
}

/* Each record is a byte for its stream, one for its type, one for misc, one for its words. */
static void write_streams(struct sf_spool *spool, const struct sf_plan *plan, struct sf_cursor *cur)
{
	for (int source = SF_SOURCE_LIVE_THREADS; source < (int)plan->events.count; source++)
		sf_spool_add_stream(spool, source, 0, 0);
	while (sf_cursor_left(cur)) {
		struct sf_stream *stream =
			spool->streams.at[sf_cursor_u8(cur) % spool->streams.count];
		struct perf_event_header header = { types[sf_cursor_u8(cur) % ARRAY_SIZE(types)] };
		size_t len;

		header.misc = sf_cursor_u8(cur) * 0x101;
		len = sf_cursor_u8(cur) * sizeof(u64);
		header.size = sizeof(header) + len;
		len = sf_min(len, sf_cursor_left(cur));
		sf_stream_queue(stream, &header, sizeof(header));
		sf_stream_queue(stream, sf_cursor_bytes(cur, len), len);
	}
	sf_spool_flush(spool);
}

static void damage_manifest(const struct sf_spool *spool, struct sf_cursor *cur)
{
	sf_cleanup(close) int fd = openat(spool->dir, SF_MANIFEST, O_WRONLY | O_CLOEXEC);
	off_t offset = sf_cursor_u16(cur) % lseek(fd, 0, SEEK_END);
	size_t len = sf_cursor_u8(cur) % 16;
	const void *bytes = sf_cursor_bytes(cur, len);

	if (bytes && pwrite(fd, bytes, len, offset) < 0)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	sf_cleanup(sf_outfile_release) struct sf_outfile output = { 0 };
	sf_cleanup(sf_spool_release) struct sf_spool spool = { 0 };
	struct sf_cursor cur = sf_cursor_over(data, size, 0, false);
	/* Formats are libtraceevent's to parse, so a manifest that gets damaged has none. */
	bool whole = sf_cursor_u8(&cur) % 4;
	const struct sf_plan *plan = plan_with(whole);
	static const struct sf_sampler sampler;
	struct sf_error err = { 0 };

	if (sf_outfile_prepare(&output, "/dev/null", &err) ||
	    sf_spool_create(&spool, &output, &err) || sf_spool_describe(&spool, plan, &err))
		abort();
	if (!whole)
		damage_manifest(&spool, &cur);
	write_streams(&spool, plan, &cur);
	/* Only a finish without samplers tries each format in a child first, which is slow. */
	if (sf_finish_run(&(struct sf_finish){ &spool, &output, whole ? &sampler : NULL }, &err) &&
	    !err.text[0])
		abort();
	return 0;
}

// SPDX-License-Identifier: LGPL-2.1
/*
 * recover, from a spool to a trace.dat. The input is cut into records for the streams of a made-up
 * recording, or else it is a checkpoint, or overwrites part of the manifest.
 */
#include "cmd/finish.h"
#include "files/spool/backlog.h"
#include "files/spool/checkpoints.h"
#include "files/spool/manifest.h"
#include "record/capture/describe.h"
#include "record/plan/rig.h"

#define OPTIONS                                                                      \
	"-g -d -e faults --filter uid==0||sym==a -e minor-faults/call-graph=dwarf/ " \
	"-e offcpu --filter stack==a -e major-faults --filter uid==0||id==1"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const u32 types[] = {
	PERF_RECORD_SAMPLE, PERF_RECORD_MMAP2,	PERF_RECORD_COMM,    PERF_RECORD_FORK,
	PERF_RECORD_EXIT,   PERF_RECORD_CGROUP, PERF_RECORD_KSYMBOL, SF_NOTE_COUNTS,
	SF_NOTE_FTRACE,	    SF_NOTE_ROOT,	SF_NOTE_LIVE_THREAD, SF_NOTE_START,
	SF_NOTE_END,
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
static void write_blocks(const struct sf_spool *spool, const struct sf_plan *plan,
			 struct sf_cursor *cur)
{
	struct sf_backlog *backlog = sf_backlog_new(spool, true);
	SF_VEC(struct sf_stream *) streams = { 0 };

	for (int source = SF_SOURCE_CONTROL; source < (int)plan->events.count; source++)
		*sf_vec_add(&streams) = sf_backlog_add_stream(backlog, source, 0);
	while (streams.count && sf_cursor_left(cur)) {
		struct sf_stream *stream = streams.at[sf_cursor_u8(cur) % streams.count];
		struct {
			struct perf_event_header header;
			u64 words[UINT8_MAX];
		} record = { { types[sf_cursor_u8(cur) % ARRAY_SIZE(types)] } };
		size_t len;

		record.header.misc = sf_cursor_u8(cur) * 0x101;
		len = sf_cursor_u8(cur) * sizeof(u64);
		record.header.size = sizeof(record.header) + len;
		sf_cursor_copy(cur, record.words, sf_min(len, sf_cursor_left(cur)));
		sf_stream_write(stream, &record, record.header.size);
	}
	sf_backlog_close(backlog);
	if (sf_backlog_save(backlog))
		abort();
	sf_backlog_free(backlog);
	free(streams.at);
}

static void save_rest(void *context, bool all, struct sf_out *out)
{
	struct sf_cursor *cur = context;
	size_t len = sf_cursor_left(cur);

	sf_out_bytes(out, len ? sf_cursor_bytes(cur, len) : "", len);
}

static void write_checkpoint(const struct sf_spool *spool, struct sf_cursor *cur)
{
	struct sf_checkpoints checkpoints;
	struct sf_error err;

	sf_checkpoints_init(&checkpoints, spool);
	if (sf_checkpoints_add(&checkpoints, true, save_rest, cur, &err))
		abort();
	sf_checkpoints_release(&checkpoints);
}

static void damage(struct sf_out *manifest, struct sf_cursor *cur)
{
	size_t offset = sf_cursor_u16(cur) % manifest->len, len = sf_cursor_u8(cur) % 16;

	sf_cursor_copy(cur, manifest->data + offset, sf_min(len, manifest->len - offset));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	enum {
		TRACEPOINTS,
		DAMAGED_MANIFEST,
		CHECKPOINT,
		CASES = 6
	};
	sf_cleanup(sf_outfile_release) struct sf_outfile output = { 0 };
	sf_cleanup(sf_spool_release) struct sf_spool spool = { 0 };
	struct sf_cursor cur = sf_cursor_over(data, size, 0, false);
	/* Formats are libtraceevent's to parse, and trying each in a child first is slow. */
	int which = sf_cursor_u8(&cur) % CASES;
	const struct sf_plan *plan = plan_with(which == TRACEPOINTS);
	struct sf_out manifest = { .fd = SF_OUT_MEMORY };
	struct sf_error err = { 0 };

	sf_plan_describe(plan, &manifest);
	if (which == DAMAGED_MANIFEST)
		damage(&manifest, &cur);
	if (sf_outfile_prepare(&output, "/dev/null", &err) ||
	    sf_spool_create(&spool, &output, &err) || sf_manifest_write(&spool, &manifest, &err))
		abort();
	sf_out_release(&manifest);
	if (which == CHECKPOINT)
		write_checkpoint(&spool, &cur);
	write_blocks(&spool, plan, &cur);
	if (sf_finish_spool(&spool, &output, &err) && !err.text[0])
		abort();
	return 0;
}

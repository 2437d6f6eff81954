// SPDX-License-Identifier: LGPL-2.1
#include "files/tracedat/segment.h"

#include "print/ibs.h"

#define MAX_TRACEPOINTS (0x10000 - SF_DAT_FIRST_TRACEPOINT)
/* With more threads than this, most are dead, and the table of their names starts over. */
#define MAX_TASKS 32768

struct task {
	char comm[SF_COMM_LEN];
};

void sf_dat_writer_init(struct sf_dat_writer *writer, const struct sf_session *session,
			const struct sf_outfile *file)
{
	const struct sf_origin *origin = &session->origin;

	*writer = (struct sf_dat_writer){ session, file, { .fd = -1 } };
	sf_dat_encoder_init(&writer->encoder, session);
	writer->encoder.swap = sf_dat_swaps(origin->big_endian);
	writer->encoder.ibs_quirks = sf_ibs_quirks(origin->cpuid);
	writer->chunks = sf_dat_chunks_new(&writer->journal, writer->encoder.swap);
	writer->pages = sf_dat_pages_new(writer->chunks, origin->big_endian,
					 origin->long_size ?: sizeof(long));
}

void sf_dat_writer_release(struct sf_dat_writer *writer)
{
	sf_dat_pages_free(writer->pages);
	sf_dat_chunks_free(writer->chunks);
	sf_dat_encoder_release(&writer->encoder);
	sf_map_release(&writer->tasks, free);
	free(writer->used.at);
}

void sf_dat_writer_begin(struct sf_dat_writer *writer, int fd, const struct sf_dat_ranges *taken)
{
	writer->journal = (struct sf_journal){ fd };
	writer->used.count = 0;
	sf_dat_encoder_restart(&writer->encoder, taken);
	sf_map_release(&writer->tasks, free);
}

static void add_range(struct sf_dat_ranges *ranges, struct sf_dat_range range)
{
	if (ranges->count && ranges->at[ranges->count - 1].end == range.first)
		ranges->at[ranges->count - 1].end = range.end;
	else
		*sf_vec_add(ranges) = range;
}

static void pass_words(struct sf_dat_writer *writer)
{
	struct sf_dat_encoder *encoder = &writer->encoder;
	struct sf_out *words = &encoder->lines[SF_DAT_CHUNK_WORDS];

	sf_vec_for_each(run, &encoder->runs) {
		bool last = run + 1 == encoder->runs.at + encoder->runs.count;
		struct sf_entry entry = { SF_DAT_CHUNK_WORDS, 0, run->range.first, run->range.end };
		struct sf_out text = { .fd = SF_OUT_MEMORY };

		sf_out_bytes(&text, words->data + run->offset,
			     (last ? words->len : run[1].offset) - run->offset);
		sf_dat_chunks_add(writer->chunks, entry, &text);
		sf_out_release(&text);
		add_range(&writer->used, run->range);
	}
	encoder->runs.count = words->len = 0;
}

/* Lines go before the pages that need them. */
static void pass_lines(struct sf_dat_writer *writer)
{
	pass_words(writer);
	for (u32 type = 0; type < SF_DAT_CHUNKS; type++)
		if (writer->encoder.lines[type].len)
			sf_dat_chunks_add(writer->chunks, (struct sf_entry){ type },
					  &writer->encoder.lines[type]);
}

static void note_task(struct sf_dat_writer *writer, const struct sf_values *v)
{
	struct sf_out *out = &writer->encoder.lines[SF_DAT_CHUNK_TASKS];
	struct task *task = sf_map_get(&writer->tasks, v->tid);
	size_t len;

	if (task && !memcmp(task->comm, v->comm, SF_COMM_LEN))
		return;
	if (!task && writer->tasks.count >= MAX_TASKS)
		sf_map_release(&writer->tasks, free);
	if (!task) {
		task = sf_new(struct task);
		sf_map_add(&writer->tasks, v->tid, task);
	}
	memcpy(task->comm, v->comm, SF_COMM_LEN);
	len = strnlen(v->comm, SF_COMM_LEN);
	sf_out_hex(out, v->tid);
	sf_out_char(out, ' ');
	sf_out_text(out, v->comm, len);
	sf_out_char(out, '\n');
}

static int check(const struct sf_dat_writer *writer, struct sf_error *err)
{
	const struct sf_dat_encoder *encoder = &writer->encoder;
	int ret = sf_dat_chunks_error(writer->chunks);

	if (sf_unlikely(encoder->bytes.len > SF_DAT_RECORD_MAX))
		return sf_fail(
			err, -E2BIG,
			"a record has %zu bytes, and a trace.dat holds %lu; record fewer fields",
			encoder->bytes.len, SF_DAT_RECORD_MAX);
	if (sf_unlikely(encoder->next_entry > SF_DAT_ENTRIES ||
			encoder->nr_types > MAX_TRACEPOINTS))
		return sf_fail(
			err, -E2BIG,
			"a trace.dat holds %u distinct names and addresses of code, and %d tracepoints; narrow the filter, or record with --switch-output",
			SF_DAT_ENTRIES, MAX_TRACEPOINTS);
	return ret ? sf_outfile_fail(writer->file, ret, err) : 0;
}

int sf_dat_writer_add(struct sf_dat_writer *writer, const struct sf_record *record,
		      struct sf_error *err)
{
	u32 cpu = sf_record_has(record, SF_HAS_CPU) ? record->v.cpu : 0;
	struct sf_out *bytes = &writer->encoder.bytes;
	u64 stamp;
	int ret;

	if (sf_unlikely(record->event->index >= writer->encoder.events.count))
		sf_dat_encoder_add_events(&writer->encoder, writer->session);
	if (sf_record_has(record, SF_HAS_TIME))
		writer->now = record->v.time;
	/* "trace-cmd split" corrupts a file in which time steps back. */
	stamp = sf_dat_pages_time(writer->pages, cpu);
	stamp = sf_max(stamp, writer->now);
	if (sf_record_has(record, SF_HAS_TID | SF_HAS_COMM))
		note_task(writer, &record->v);
	sf_dat_encode(&writer->encoder, record, stamp);
	ret = check(writer, err);
	if (ret)
		return ret;
	if (sf_unlikely(!sf_dat_pages_fit(writer->pages, cpu, stamp, bytes->len))) {
		pass_lines(writer);
		sf_dat_pages_close(writer->pages, cpu);
	}
	sf_dat_pages_add(writer->pages, cpu, stamp, bytes->data, bytes->len);
	return 0;
}

int sf_dat_writer_sync(struct sf_dat_writer *writer, struct sf_error *err)
{
	/* Events without records are in the file too. */
	sf_dat_encoder_add_events(&writer->encoder, writer->session);
	pass_lines(writer);
	sf_dat_chunks_sync(writer->chunks);
	return check(writer, err);
}

int sf_dat_writer_end(struct sf_dat_writer *writer, struct sf_out *about, struct sf_error *err)
{
	pass_lines(writer);
	sf_dat_pages_close_all(writer->pages);
	if (about)
		sf_dat_chunks_add(writer->chunks, (struct sf_entry){ SF_DAT_CHUNK_ABOUT }, about);
	return sf_dat_writer_sync(writer, err);
}

static bool is_sound(const struct sf_entry *entry)
{
	if (entry->type == SF_DAT_CHUNK_WORDS)
		return entry->first < entry->last && entry->last <= SF_DAT_ENTRIES;
	return entry->type && entry->type < SF_DAT_CHUNKS && entry->key < SF_MAX_CPUS;
}

int sf_dat_segment_check(struct sf_journal *segment, struct sf_dat_ranges *used,
			 struct sf_out *about)
{
	struct sf_out bytes = { .fd = SF_OUT_MEMORY };
	u64 at = 0, good = 0;
	int ret = 0;

	about->len = 0;
	while (!ret && at < segment->size) {
		struct sf_entry entry;

		ret = sf_journal_next(segment, &at, &entry, &bytes) ?:
			      is_sound(&entry)			    ? 0 :
								      -EBADMSG;
		if (!ret && entry.type == SF_DAT_CHUNK_WORDS)
			add_range(used, (struct sf_dat_range){ entry.first, entry.last });
		else if (!ret && entry.type == SF_DAT_CHUNK_ABOUT)
			ret = sf_dat_decompress(bytes.data, bytes.len, about);
		good = ret ? good : at;
	}
	segment->size = good;
	sf_out_release(&bytes);
	return ret;
}

// SPDX-License-Identifier: LGPL-2.1
/* The sink that writes a trace.dat of version 7. */
#include <event-parse.h>
#include <zstd.h>

#include "files/tracedat/container.h"
#include "files/tracedat/header.h"
#include "files/tracedat/pages.h"
#include "files/tracedat/tracedat.h"
#include "model/formats.h"
#include "print/ibs.h"

#define MAX_TRACEPOINTS (0x10000 - SF_DAT_FIRST_TRACEPOINT)
#define DESCRIPTION	"sample-filter"

struct task {
	char comm[SF_COMM_LEN + 1];
};

struct writer {
	struct sf_sink sink;
	struct sf_session *session;
	struct sf_outfile *file; /* opened last, so that a fatal signal seldom leaves part of one */
	struct sf_dat_chunks *chunks;
	struct sf_dat_pages *pages;
	struct sf_dat_encoder encoder;
	struct sf_map tasks; /* by tid */
	u64 now;
};

/* Bytes in the file's byte order. */
struct bytes {
	struct sf_out out;
	bool swap;
};

static struct bytes new_bytes(const struct writer *writer)
{
	return (struct bytes){ .out.fd = SF_OUT_MEMORY, .swap = writer->encoder.swap };
}

static void put(struct bytes *to, u64 value, size_t size)
{
	sf_dat_store(sf_out_reserve(&to->out, size), value, size, to->swap);
	to->out.len += size;
}

static void put_string(struct bytes *to, const char *text)
{
	sf_out_bytes(&to->out, text, strlen(text) + 1);
}

/* Moves @text to @to, behind its length. */
static void put_sized(struct bytes *to, struct sf_out *text, size_t size)
{
	put(to, text->len, size);
	if (text->len)
		sf_out_bytes(&to->out, text->data, text->len);
	sf_out_release(text);
}

static unsigned int long_size(const struct writer *writer)
{
	return writer->session->origin.long_size ?: sizeof(long);
}

static void put_header_info(struct writer *writer, struct bytes *to)
{
	struct sf_out text = { .fd = SF_OUT_MEMORY };
	unsigned int size = long_size(writer);

	put_string(to, "header_page");
	sf_out_printf(&text,
		      "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
		      "\tfield: local_t commit;\toffset:8;\tsize:%u;\tsigned:1;\n"
		      "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
		      "\tfield: char data;\toffset:%u;\tsize:%lu;\tsigned:1;\n",
		      size, 8 + size, SF_DAT_PAGE_SIZE - 8 - size);
	put_sized(to, &text, 8);
	put_string(to, "header_event");
	sf_out_printf(&text, "\ttype_len    :    %d bits\n\ttime_delta  :   %d bits\n",
		      SF_RING_TYPE_BITS, SF_RING_DELTA_BITS);
	put_sized(to, &text, 8);
}

static void put_tracepoint(struct writer *writer, struct bytes *to, size_t index)
{
	const struct tep_event *tracepoint = writer->encoder.tracepoints.at[index];
	const char *format = sf_session_format_text(writer->session, tracepoint)->text;
	const char *id = strstr(format, "\nID: ");
	struct sf_out text = { .fd = SF_OUT_MEMORY };

	sf_out_printf(&text, "%.*s\nID: %zu%s", (int)(id - format), format,
		      SF_DAT_FIRST_TRACEPOINT + index, strchrnul(id + 1, '\n'));
	put_sized(to, &text, 8);
}

static bool in_system(const struct writer *writer, size_t index, const char *system)
{
	return !strcmp(writer->encoder.tracepoints.at[index]->system, system);
}

static void put_system(struct writer *writer, struct bytes *to, const char *system)
{
	size_t total = writer->encoder.tracepoints.count, count = 0;

	for (size_t i = 0; i < total; i++)
		count += in_system(writer, i, system);
	put(to, count, 4);
	for (size_t i = 0; i < total; i++)
		if (in_system(writer, i, system))
			put_tracepoint(writer, to, i);
}

static void put_ftrace_events(struct writer *writer, struct bytes *to)
{
	put_system(writer, to, "ftrace");
}

static void put_event_formats(struct writer *writer, struct bytes *to)
{
	SF_VEC(const char *) systems = { 0 };

	sf_vec_for_each(tracepoint, &writer->encoder.tracepoints) {
		bool seen = !strcmp((*tracepoint)->system, "ftrace");

		sf_vec_for_each(system, &systems)
			seen |= !strcmp(*system, (*tracepoint)->system);
		if (!seen)
			*sf_vec_add(&systems) = (*tracepoint)->system;
	}
	put(to, 1 + systems.count, 4);
	put_string(to, SF_DAT_SYSTEM);
	put(to, SF_KINDS, 4);
	for (int kind = 0; kind < SF_KINDS; kind++) {
		struct sf_out text = { .fd = SF_OUT_MEMORY };

		sf_dat_describe(&text, kind);
		put_sized(to, &text, 8);
	}
	sf_vec_for_each(system, &systems) {
		put_string(to, *system);
		put_system(writer, to, *system);
	}
	free(systems.at);
}

static void put_kallsyms(struct writer *writer, struct bytes *to)
{
	sf_dat_add_functions(&writer->encoder);
	put_sized(to, &writer->encoder.kallsyms, 4);
}

static void put_printk(struct writer *writer, struct bytes *to)
{
	struct sf_out text = { .fd = SF_OUT_MEMORY };

	sf_dat_header_write(&text, writer->session, &writer->encoder,
			    sf_dat_pages_span(writer->pages));
	put_sized(to, &text, 4);
}

static void put_cmdlines(struct writer *writer, struct bytes *to)
{
	struct sf_out text = { .fd = SF_OUT_MEMORY };

	sf_map_for_each(slot, &writer->tasks) {
		const char *comm = ((const struct task *)slot->value)->comm;
		size_t len = strnlen(comm, SF_COMM_LEN);

		/* libtraceevent gives up at the first line without a name. */
		if (strspn(comm, " ") >= len)
			continue;
		sf_out_printf(&text, "%d ", (int)slot->key);
		sf_out_text(&text, comm, len);
		sf_out_char(&text, '\n');
	}
	put_sized(to, &text, 8);
}

static void put_section_header(struct bytes *to, enum sf_dat_id id, u16 flags, u64 size)
{
	put(to, id, 2);
	put(to, flags, 2);
	put(to, 0, 4);
	put(to, size, 8);
}

static void put_option(struct bytes *options, enum sf_dat_id id, u64 value, size_t size)
{
	put(options, id, 2);
	put(options, size, 4);
	put(options, value, size);
}

/* Appends the sections that describe the data to @file, and where each is to @options. */
static int put_sections(struct writer *writer, struct bytes *file, struct bytes *options)
{
	static void (*const parts[SF_DAT_PARTS])(struct writer *, struct bytes *) = {
		put_header_info, put_ftrace_events, put_event_formats,
		put_kallsyms,	 put_printk,	    put_cmdlines,
	};
	int ret = 0;

	for (int i = 0; !ret && i < SF_DAT_PARTS; i++) {
		struct bytes part = new_bytes(writer);
		size_t start = file->out.len, body = start + SF_DAT_SECTION_HEADER_SIZE;

		parts[i](writer, &part);
		put_option(options, SF_DAT_HEADER_INFO + i, start, 8);
		put_section_header(file, SF_DAT_HEADER_INFO + i, SF_DAT_COMPRESSED, 0);
		ret = sf_dat_chunks_compress(writer->chunks, part.out.data, part.out.len,
					     &file->out);
		sf_dat_store(file->out.data + body - 8, file->out.len - body, 8, file->swap);
		sf_out_release(&part.out);
	}
	return ret;
}

static u32 count_cpus(const struct writer *writer)
{
	u32 cpus = sf_max(sf_dat_pages_cpus(writer->pages), 1);

	return sf_max(cpus, sf_min(writer->session->origin.nr_cpus, SF_MAX_CPUS));
}

/*
 * Ends the options, which start at @start in the file, with the place of each CPU's data, and
 * returns the size of all of it. The data comes right behind the options, so that a file that is
 * cut short can still be read.
 */
static u64 put_last_options(const struct writer *writer, struct bytes *options, u64 start)
{
	const char *clock = writer->session->origin.clock ?: "perf";
	u32 cpus = count_cpus(writer);
	u64 size = 8 + 1 + strlen(clock) + 1 + 4 + 4 + cpus * (4 + 8 + 8ULL);
	u64 section, data, at;

	put_option(options, SF_DAT_CPUCOUNT, cpus, 4);
	put(options, SF_DAT_BUFFER, 2);
	put(options, size, 4);
	section = start + options->out.len + size + 2 + 4 + 8;
	at = data = section + SF_DAT_SECTION_HEADER_SIZE;
	put(options, section, 8);
	put_string(options, "");
	put_string(options, clock);
	put(options, SF_DAT_PAGE_SIZE, 4);
	put(options, cpus, 4);
	for (u32 cpu = 0; cpu < cpus; cpu++) {
		put(options, cpu, 4);
		put(options, at, 8);
		put(options, sf_dat_chunks_size(writer->chunks, cpu), 8);
		at += sf_dat_chunks_size(writer->chunks, cpu);
	}
	put_option(options, SF_DAT_OPTIONS, 0, 8);
	return at - data;
}

/* Everything in front of the first CPU's data. */
static int put_front(struct writer *writer, struct bytes *file)
{
	struct bytes options = new_bytes(writer);
	size_t link;
	u64 size;
	int ret;

	put_string(file, SF_DAT_MAGIC "7");
	put(file, writer->session->origin.big_endian, 1);
	put(file, long_size(writer), 1);
	put(file, SF_DAT_PAGE_SIZE, 4);
	put_string(file, "zstd");
	put_string(file, ZSTD_versionString());
	link = file->out.len;
	put(file, 0, 8);
	put_section_header(file, SF_DAT_STRINGS, 0, sizeof(DESCRIPTION));
	put_string(file, DESCRIPTION);
	ret = put_sections(writer, file, &options);
	sf_dat_store(file->out.data + link, file->out.len, 8, file->swap);
	size = put_last_options(writer, &options, file->out.len + SF_DAT_SECTION_HEADER_SIZE);
	put_section_header(file, SF_DAT_OPTIONS, 0, options.out.len);
	sf_out_bytes(&file->out, options.out.data, options.out.len);
	put_section_header(file, SF_DAT_BUFFER, SF_DAT_COMPRESSED, size);
	sf_out_release(&options.out);
	return ret;
}

/* Not before the first record: a source that reads a pipe learns its byte order late. */
static void begin(struct writer *writer)
{
	bool big_endian = writer->session->origin.big_endian;

	writer->encoder.swap = sf_dat_swaps(big_endian);
	writer->encoder.ibs_errata = sf_ibs_has_errata(writer->session->origin.cpuid);
	writer->chunks = sf_dat_chunks_new(writer->file->in_place ? NULL : &writer->file->at,
					   writer->encoder.swap);
	writer->pages = sf_dat_pages_new(writer->chunks, big_endian, long_size(writer));
}

static int check_limits(const struct writer *writer, struct sf_error *err)
{
	const struct sf_dat_encoder *encoder = &writer->encoder;

	if (sf_unlikely(encoder->bytes.len > SF_DAT_RECORD_MAX))
		return sf_fail(
			err, -E2BIG,
			"a record has %zu bytes, and a trace.dat holds %lu; record fewer fields",
			encoder->bytes.len, SF_DAT_RECORD_MAX);
	if (sf_unlikely(encoder->nr_entries > SF_DAT_ENTRIES ||
			encoder->tracepoints.count > MAX_TRACEPOINTS))
		return sf_fail(
			err, -E2BIG,
			"a trace.dat holds %u distinct names and addresses of code, and %d tracepoints; narrow the filter",
			SF_DAT_ENTRIES, MAX_TRACEPOINTS);
	return 0;
}

static int write_file(struct writer *writer)
{
	struct bytes file = new_bytes(writer);
	int ret = sf_dat_pages_close(writer->pages);

	if (!ret)
		ret = put_front(writer, &file);
	file.out.fd = writer->file->fd;
	for (u32 cpu = 0; !ret && cpu < sf_dat_pages_cpus(writer->pages); cpu++)
		ret = sf_dat_chunks_copy(writer->chunks, cpu, &file.out);
	if (!ret)
		ret = sf_out_flush(&file.out);
	sf_out_release(&file.out);
	return ret;
}

static int finish(struct sf_sink *sink, struct sf_error *err)
{
	struct writer *writer = container_of(sink, struct writer, sink);
	int ret;

	if (!writer->pages)
		begin(writer);
	/* Events without records are in the file too. */
	sf_vec_for_each(event, &writer->session->events) {
		sf_dat_event_entry(&writer->encoder, *event);
		if ((*event)->tracepoint)
			sf_dat_tracepoint_type(&writer->encoder, (*event)->tracepoint);
	}
	ret = check_limits(writer, err) ?: sf_outfile_open(writer->file, err);
	if (ret)
		return ret;
	ret = write_file(writer);
	return ret ? sf_outfile_fail(writer->file, ret, err) : sf_outfile_commit(writer->file, err);
}

static void note_task(struct writer *writer, const struct sf_values *v)
{
	struct task *task = sf_map_get(&writer->tasks, v->tid);

	if (sf_unlikely(!task)) {
		task = sf_new(struct task);
		sf_map_add(&writer->tasks, v->tid, task);
	}
	memcpy(task->comm, v->comm, SF_COMM_LEN);
}

static int take_record(struct sf_sink *sink, struct sf_record *record, struct sf_error *err)
{
	struct writer *writer = container_of(sink, struct writer, sink);
	u32 cpu = sf_record_has(record, SF_HAS_CPU) ? record->v.cpu : 0;
	struct sf_out *bytes = &writer->encoder.bytes;
	u64 stamp;
	int ret;

	if (sf_unlikely(!writer->pages))
		begin(writer);
	if (sf_record_has(record, SF_HAS_TIME))
		writer->now = record->v.time;
	/* "trace-cmd split" corrupts a file in which time steps back. */
	stamp = sf_dat_pages_time(writer->pages, cpu);
	stamp = sf_max(stamp, writer->now);
	if (sf_record_has(record, SF_HAS_TID | SF_HAS_COMM))
		note_task(writer, &record->v);
	sf_dat_encode(&writer->encoder, record, stamp);
	ret = check_limits(writer, err);
	if (ret)
		return ret;
	ret = sf_dat_pages_add(writer->pages, cpu, stamp, bytes->data, bytes->len);
	return ret ? sf_outfile_fail(writer->file, ret, err) : 0;
}

static void destroy(struct sf_sink *sink)
{
	struct writer *writer = container_of(sink, struct writer, sink);

	sf_dat_pages_free(writer->pages);
	sf_dat_chunks_free(writer->chunks);
	sf_dat_encoder_release(&writer->encoder);
	sf_map_release(&writer->tasks, free);
	free(writer);
}

int sf_tracedat_prepare(struct sf_outfile *file, const char *path, struct sf_error *err)
{
	int ret = sf_outfile_prepare(file, path, err);

	if (ret)
		return ret;
	file->keep_as = SF_OLD_SUFFIX;
	if (sf_outfile_mixes_with(file, STDOUT_FILENO) && isatty(STDOUT_FILENO))
		return sf_fail_usage(err, "a trace.dat is not for a terminal; name a file with -o");
	if (sf_outfile_mixes_with(file, STDERR_FILENO))
		return sf_fail_usage(
			err,
			"standard error goes to the same place as the trace.dat, and would damage it; send it elsewhere");
	return 0;
}

struct sf_sink *sf_tracedat_create(struct sf_outfile *file, struct sf_session *session)
{
	struct writer *writer = sf_new(struct writer);

	writer->sink = (struct sf_sink){
		.wants = SF_HAS_COMM | SF_HAS_PROCESS | SF_HAS_FRAME | SF_HAS_STACK |
			 SF_HAS_MAPPING | SF_HAS_SRCLINE,
		.record = take_record,
		.finish = finish,
		.destroy = destroy,
	};
	writer->session = session;
	sf_dat_encoder_init(&writer->encoder);
	writer->file = file;
	return &writer->sink;
}

// SPDX-License-Identifier: LGPL-2.1
#include "files/tracedat/layout.h"

#include <event-parse.h>

#include "files/tracedat/container.h"
#include "files/tracedat/contents.h"
#include "files/tracedat/header.h"
#include "files/tracedat/pages.h"
#include "model/formats.h"

#define DESCRIPTION "sample-filter"

struct layout {
	const struct sf_session *session;
	const struct sf_dat_encoder *encoder;
	struct sf_dat_contents contents;
};

/* Bytes in the file's byte order. */
struct bytes {
	struct sf_out out;
	bool swap;
};

static struct bytes new_bytes(const struct layout *layout)
{
	return (struct bytes){ .out.fd = SF_OUT_MEMORY, .swap = layout->encoder->swap };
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

static unsigned int long_size(const struct layout *layout)
{
	return layout->session->origin.long_size ?: sizeof(long);
}

static void put_header_info(const struct layout *layout, struct bytes *to)
{
	struct sf_out text = { .fd = SF_OUT_MEMORY };
	unsigned int size = long_size(layout);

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

static void put_tracepoint(const struct layout *layout, struct bytes *to, size_t index)
{
	const struct tep_event *tracepoint = layout->encoder->tracepoints.at[index];
	const char *format = sf_session_format_text(layout->session, tracepoint)->text;
	const char *id = strstr(format, "\nID: ");
	struct sf_out text = { .fd = SF_OUT_MEMORY };

	sf_out_printf(&text, "%.*s\nID: %u%s", (int)(id - format), format,
		      sf_dat_tracepoint_type(layout->encoder, tracepoint), strchrnul(id + 1, '\n'));
	put_sized(to, &text, 8);
}

static bool in_system(const struct layout *layout, size_t index, const char *system)
{
	return !strcmp(layout->encoder->tracepoints.at[index]->system, system);
}

static void put_system(const struct layout *layout, struct bytes *to, const char *system)
{
	size_t total = layout->encoder->tracepoints.count, count = 0;

	for (size_t i = 0; i < total; i++)
		count += in_system(layout, i, system);
	put(to, count, 4);
	for (size_t i = 0; i < total; i++)
		if (in_system(layout, i, system))
			put_tracepoint(layout, to, i);
}

static void put_ftrace_events(const struct layout *layout, struct bytes *to)
{
	put_system(layout, to, "ftrace");
}

static void put_event_formats(const struct layout *layout, struct bytes *to)
{
	SF_VEC(const char *) systems = { 0 };

	sf_vec_for_each(tracepoint, &layout->encoder->tracepoints) {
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
		put_system(layout, to, *system);
	}
	free(systems.at);
}

static void put_printk(const struct layout *layout, struct bytes *to)
{
	struct sf_out text = { .fd = SF_OUT_MEMORY };
	u64 span = 0;

	sf_vec_for_each(cpu, &layout->contents.cpus)
		if (cpu->pages.count)
			span = sf_dat_span_add(span, cpu->first_time, cpu->last_time);
	sf_dat_header_write(&text, layout->session, layout->encoder, span);
	put_sized(to, &text, 4);
}

static void put_cmdlines(const struct layout *layout, struct bytes *to)
{
	struct sf_out text = { .fd = SF_OUT_MEMORY };

	sf_map_for_each(slot, &layout->contents.lines[SF_DAT_CHUNK_TASKS]) {
		const char *comm = slot->value;

		/* libtraceevent gives up at the first line without a name. */
		if (comm[strspn(comm, " ")])
			sf_out_printf(&text, "%d %s\n", (int)slot->key, comm);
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
static int put_sections(const struct layout *layout, struct bytes *file, struct bytes *options)
{
	static void (*const parts[SF_DAT_PARTS])(const struct layout *, struct bytes *) = {
		put_header_info,	   put_ftrace_events, put_event_formats,
		NULL /* the dictionary */, put_printk,	      put_cmdlines,
	};
	sf_cleanup(ZSTD_freeCCtx) ZSTD_CCtx *zstd = sf_dat_zstd_new();
	int ret = 0;

	for (int i = 0; !ret && i < SF_DAT_PARTS; i++) {
		struct bytes part = new_bytes(layout);
		size_t start = file->out.len, body = start + SF_DAT_SECTION_HEADER_SIZE;

		put_option(options, SF_DAT_HEADER_INFO + i, start, 8);
		put_section_header(file, SF_DAT_HEADER_INFO + i, SF_DAT_COMPRESSED, 0);
		if (parts[i]) {
			parts[i](layout, &part);
			ret = sf_dat_compress(zstd, &part.out, file->swap, &file->out);
		} else {
			ret = sf_dat_contents_dictionary(&layout->contents, layout->encoder,
							 &file->out);
		}
		sf_dat_store(file->out.data + body - 8, file->out.len - body, 8, file->swap);
		sf_out_release(&part.out);
	}
	return ret;
}

static u32 count_cpus(const struct layout *layout)
{
	u32 cpus = sf_max(layout->contents.cpus.count, 1);

	return sf_max(cpus, sf_min(layout->session->origin.nr_cpus, SF_MAX_CPUS));
}

/*
 * Ends the options, which start at @start in the file, with the place of each CPU's data, and
 * returns the size of all of it. The data comes right behind the options, so that a file that is
 * cut short can still be read.
 */
static u64 put_last_options(const struct layout *layout, struct bytes *options, u64 start)
{
	const char *clock = layout->session->origin.clock ?: "perf";
	u32 cpus = count_cpus(layout);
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
		u64 len =
			cpu < layout->contents.cpus.count ? layout->contents.cpus.at[cpu].size : 0;

		put(options, cpu, 4);
		put(options, at, 8);
		put(options, len, 8);
		at += len;
	}
	put_option(options, SF_DAT_OPTIONS, 0, 8);
	return at - data;
}

/* Everything in front of the first CPU's data. */
static int put_front(const struct layout *layout, struct bytes *file)
{
	struct bytes options = new_bytes(layout);
	size_t link;
	u64 size;
	int ret;

	put_string(file, SF_DAT_MAGIC "7");
	put(file, layout->session->origin.big_endian, 1);
	put(file, long_size(layout), 1);
	put(file, SF_DAT_PAGE_SIZE, 4);
	put_string(file, "zstd");
	put_string(file, ZSTD_versionString());
	link = file->out.len;
	put(file, 0, 8);
	put_section_header(file, SF_DAT_STRINGS, 0, sizeof(DESCRIPTION));
	put_string(file, DESCRIPTION);
	ret = put_sections(layout, file, &options);
	sf_dat_store(file->out.data + link, file->out.len, 8, file->swap);
	size = put_last_options(layout, &options, file->out.len + SF_DAT_SECTION_HEADER_SIZE);
	put_section_header(file, SF_DAT_OPTIONS, 0, options.out.len);
	sf_out_bytes(&file->out, options.out.data, options.out.len);
	put_section_header(file, SF_DAT_BUFFER, SF_DAT_COMPRESSED, size);
	sf_out_release(&options.out);
	return ret;
}

static int copy_pages(const struct sf_dat_cpu *cpu, struct bytes *file)
{
	int ret = 0;

	if (cpu->pages.count)
		put(file, cpu->pages.count, 4);
	sf_vec_for_each(page, &cpu->pages)
		ret = ret ?: sf_journal_copy(page->segment, page->at, page->size, &file->out);
	return ret;
}

int sf_dat_lay_out(const struct sf_session *session, const struct sf_dat_encoder *encoder,
		   const struct sf_journal *segments, size_t count, const struct sf_outfile *file,
		   struct sf_error *err)
{
	struct layout layout = { session, encoder };
	struct bytes bytes = new_bytes(&layout);
	int ret = sf_dat_contents_read(&layout.contents, segments, count) ?:
			  put_front(&layout, &bytes);

	bytes.out.fd = file->fd;
	sf_vec_for_each(cpu, &layout.contents.cpus)
		ret = ret ?: copy_pages(cpu, &bytes);
	ret = ret ?: sf_out_flush(&bytes.out);
	sf_out_release(&bytes.out);
	sf_dat_contents_release(&layout.contents);
	return ret ? sf_outfile_fail(file, ret, err) : 0;
}

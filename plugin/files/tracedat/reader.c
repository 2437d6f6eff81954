// SPDX-License-Identifier: LGPL-2.1
/* The source that reads a trace.dat, ours or any other. */
#include <event-parse.h>

#include "files/tracedat/foreign.h"
#include "files/tracedat/header.h"
#include "files/tracedat/tracedat.h"
#include "model/formats.h"

struct reader {
	struct sf_source source;
	char *path;
	struct sf_dat_file file;
	struct sf_dat_foreign *foreign; /* NULL for a file of ours */
	struct sf_dat_decoder decoder;
	SF_VEC(const char *) words; /* of the dictionary, in file.kallsyms */
	struct sf_sink *sink;
	u64 skipped;
};

static const char *word_of(struct sf_dat_decoder *decoder, u32 entry)
{
	struct reader *reader = container_of(decoder, struct reader, decoder);

	return entry < reader->words.count ? reader->words.at[entry] : NULL;
}

/* Takes the dictionary's lines off the front of @kallsyms, and returns the rest. */
static char *load_dictionary(struct reader *reader, char *kallsyms)
{
	const size_t prefix = strlen("ffffffffff000000 t ");

	while (kallsyms && strcspn(kallsyms, "\n") > prefix &&
	       strtoull(kallsyms, NULL, 16) == SF_DAT_BASE + reader->words.count)
		*sf_vec_add(&reader->words) = strsep(&kallsyms, "\n") + prefix;
	return kallsyms;
}

/* Lets the print formats of tracepoints name the functions that they point to. */
static void load_functions(struct sf_session *session, const char *kallsyms)
{
	if (session->tep && kallsyms)
		tep_parse_kallsyms(session->tep, kallsyms);
}

static bool is_ours(const struct sf_dat_file *file)
{
	sf_vec_for_each(format, &file->formats)
		if (!strcmp(format->system, SF_DAT_SYSTEM))
			return true;
	return false;
}

static int add_format(struct reader *reader, const struct sf_dat_format *format,
		      struct sf_error *err)
{
	struct tep_event *tracepoint;

	if (!strcmp(format->system, SF_DAT_SYSTEM))
		return 0;
	return sf_session_add_format(&reader->source.session, format->system, format->text,
				     strlen(format->text), &tracepoint, err);
}

static void rehearse(void *context)
{
	struct reader *reader = context;
	struct sf_error ignored;

	sf_vec_for_each(format, &reader->file.formats)
		add_format(reader, format, &ignored);
}

static int check_formats(struct reader *reader, struct sf_error *err)
{
	bool any = false;

	sf_vec_for_each(format, &reader->file.formats)
		any |= strcmp(format->system, SF_DAT_SYSTEM) != 0;
	if (any && !sf_formats_are_safe(rehearse, reader))
		return sf_fail(err, -EINVAL, "the format of one of its tracepoints is damaged");
	return 0;
}

static int open_ours(struct reader *reader, u64 *span, struct sf_error *err)
{
	struct sf_session *session = &reader->source.session;
	struct sf_dat_file *file = &reader->file;
	int ret = 0;

	sf_vec_for_each(format, &file->formats)
		ret = ret ?: add_format(reader, format, err);
	if (ret)
		return ret;
	load_functions(session, load_dictionary(reader, file->kallsyms));
	sf_vec_for_each(extent, &file->extents)
		reader->source.total += extent->size;
	reader->decoder.session = session;
	reader->decoder.word = word_of;
	reader->decoder.swap = file->swap;
	return sf_dat_header_read(file->printk ?: (char[]){ "" }, &reader->decoder, span, err);
}

static int open_foreign(struct reader *reader, struct sf_error *err)
{
	struct sf_session *session = &reader->source.session;
	int ret = sf_dat_foreign_new(&reader->file, &reader->source, &reader->foreign, err);

	load_functions(session, reader->file.kallsyms);
	if (reader->file.printk)
		sf_session_add_strings(session, reader->file.printk, strlen(reader->file.printk));
	return ret;
}

/* A piece from "trace-cmd split" has the header of the whole, but is a recording of its own. */
static void identify(struct reader *reader, u64 whole_span)
{
	struct sf_origin *origin = &reader->source.session.origin;
	u64 last, span = sf_dat_span(&reader->file, &last);

	if (span == whole_span)
		return;
	for (size_t i = 0; i < sizeof(span); i++)
		origin->id[SF_ID_SHARED + i] ^= (u8)(span >> 8 * i);
	if (origin->end)
		origin->end = sf_min(origin->end, last);
}

static int pass_ours(struct reader *reader, const struct sf_dat_item *item, struct sf_error *err)
{
	struct sf_record record;
	int ret = sf_dat_decode(&reader->decoder, item->data, item->size, item->stamp, item->cpu,
				&record);

	if (sf_unlikely(ret == -EBADMSG))
		return sf_fail(err, ret, "a record of CPU %u after offset %llu is damaged",
			       item->cpu, item->offset);
	return ret ? ret : reader->sink->record(reader->sink, &record, err);
}

static int visit(void *context, const struct sf_dat_item *item, struct sf_error *err)
{
	struct reader *reader = context;
	int ret = pass_ours(reader, item, err);

	if (sf_unlikely(ret == SF_DAT_UNKNOWN)) {
		reader->skipped++;
		return 0;
	}
	return ret;
}

static int read_records(struct sf_source *source, struct sf_sink *sink, struct sf_error *err)
{
	struct reader *reader = container_of(source, struct reader, source);
	int ret;

	reader->sink = sink;
	reader->decoder.skip_stacks = !(sink->wants & SF_HAS_STACK);
	if (reader->foreign)
		ret = sf_dat_foreign_read(reader->foreign, sink, &reader->skipped, err);
	else
		ret = sf_dat_merge(&reader->file, visit, reader, &source->done, err);
	if (reader->skipped)
		sf_warn("%s has records of a kind that this version does not know; skipped %llu",
			reader->path, reader->skipped);
	if (ret == -EBADMSG)
		return sf_fail(err, ret, "%s is incomplete: %s; the records before that were read",
			       reader->path, err->text);
	return ret;
}

static void destroy(struct sf_source *source)
{
	struct reader *reader = container_of(source, struct reader, source);

	sf_dat_foreign_free(reader->foreign);
	sf_dat_decoder_release(&reader->decoder);
	sf_dat_file_release(&reader->file);
	sf_session_release(&source->session);
	free(reader->words.at);
	free(reader->path);
	free(reader);
}

int sf_tracedat_open(const char *path, struct sf_source **source, struct sf_error *err)
{
	struct reader *reader = sf_new(struct reader);
	struct sf_origin *origin = &reader->source.session.origin;
	int ret = sf_dat_file_open(&reader->file, path, err);
	u64 span = 0;

	reader->path = sf_strdup(path);
	reader->source.read = read_records;
	reader->source.destroy = destroy;
	origin->big_endian = reader->file.big_endian;
	origin->long_size = reader->file.long_size;
	if (!ret)
		ret = check_formats(reader, err);
	if (!ret)
		ret = is_ours(&reader->file) ? open_ours(reader, &span, err) :
					       open_foreign(reader, err);
	if (ret) {
		destroy(&reader->source);
		return sf_fail(err, ret, "cannot read %s: %s", path, err->text);
	}
	identify(reader, span);
	*source = &reader->source;
	return 0;
}

int sf_tracedat_stock_fd(const struct sf_source *source)
{
	const struct reader *reader = container_of(source, struct reader, source);

	if (source->read != read_records || !reader->foreign ||
	    sf_dat_foreign_is_damaged(reader->foreign))
		return -1;
	return reader->file.fd;
}

// SPDX-License-Identifier: LGPL-2.1
#include "files/perfdata/header.h"

#include <sys/stat.h>

#include "base/out.h"

#define MAGIC		 0x32454c4946524550ULL /* "PERFILE2" on a little-endian machine */
#define PIPE_HEADER_SIZE 16
#define FILE_HEADER_SIZE 104
#define MAX_SECTION	 (256ULL << 20)

struct section {
	u64 offset;
	u64 size;
};

void sf_perf_header_release(struct sf_perf_header *header)
{
	sf_vec_for_each(event, &header->events) {
		free((*event)->name);
		free(*event);
	}
	free(header->events.at);
	free(header->pmus.at);
	free(header->file_ids.at);
	sf_map_release(&header->ids, NULL);
	sf_map_release(&header->name_counts, NULL);
}

int sf_perf_header_read_magic(struct sf_perf_header *header, struct sf_perf_reader *reader,
			      struct sf_error *err)
{
	struct sf_cursor cur;
	int ret = sf_perf_reader_peek(reader, PIPE_HEADER_SIZE, &cur, err);
	u64 magic = sf_cursor_u64(&cur);

	if (ret)
		return ret;
	if (magic != MAGIC && magic != bswap_64(MAGIC))
		return sf_fail(err, -EINVAL, "it %s, and only a perf.data can come this way",
			       reader->plain.len ? "is no perf.data" : "is empty");
	reader->swap = cur.swap = magic != MAGIC;
	header->session->origin.big_endian = cur.data[0] == '2';
	header->piped = sf_cursor_u64(&cur) == PIPE_HEADER_SIZE;
	if (header->piped)
		return sf_perf_reader_take(reader, NULL, PIPE_HEADER_SIZE, err);
	return sf_cursor_check(&cur, "the header", err);
}

static struct section read_section(struct sf_cursor *cur)
{
	struct section section;

	section.offset = sf_cursor_u64(cur);
	section.size = sf_cursor_u64(cur);
	return section;
}

static int check_present(const struct sf_perf_reader *reader, struct section section,
			 const char *what, struct sf_error *err)
{
	struct stat st;
	u64 size;

	if (fstat(reader->fd, &st))
		return sf_fail_errno(err, "cannot find its size");
	size = st.st_size;
	if (section.size && (section.offset > size || section.size > size - section.offset))
		return sf_fail(err, -EBADMSG,
			       "it is cut short at offset %llu, and lacks %s from offset %llu",
			       size, what, section.offset);
	return 0;
}

/* The caller frees *@bytes, which @cur then runs over. */
static int load(const struct sf_perf_reader *reader, struct section section, const char *what,
		u8 **bytes, struct sf_cursor *cur, struct sf_error *err)
{
	int ret = check_present(reader, section, what, err);

	if (ret)
		return ret;
	if (section.size > MAX_SECTION)
		return sf_fail(err, -EBADMSG, "%s at offset %llu is over the limit of %llu MB",
			       what, section.offset, MAX_SECTION >> 20);
	*bytes = sf_alloc(section.size, 1);
	*cur = sf_cursor_over(*bytes, section.size, section.offset, reader->swap);
	if (section.size &&
	    pread(reader->fd, *bytes, section.size, section.offset) != (ssize_t)section.size)
		return sf_fail(err, -EIO, "cannot read %s at offset %llu", what, section.offset);
	return 0;
}

static int read_event(struct sf_perf_header *header, const struct sf_perf_reader *reader,
		      struct sf_cursor *table, u64 entry_size, struct sf_error *err)
{
	sf_cleanup(free) u8 *bytes = NULL;
	struct perf_event_attr attr;
	struct sf_cursor ids;
	int ret;

	sf_perf_parse_attr(table, entry_size - sizeof(struct section), &attr);
	ret = load(reader, read_section(table), "a list of event ids", &bytes, &ids, err);
	return ret ? ret : sf_perf_add_event(header, &attr, &ids, err);
}

static int read_events(struct sf_perf_header *header, const struct sf_perf_reader *reader,
		       struct section section, u64 entry_size, struct sf_error *err)
{
	sf_cleanup(free) u8 *bytes = NULL;
	struct sf_cursor table;
	int ret;

	if (entry_size < PERF_ATTR_SIZE_VER0 + sizeof(struct section) || section.size < entry_size)
		return sf_fail(err, -EBADMSG, "the header at offset 16 describes no event");
	ret = load(reader, section, "the table of events", &bytes, &table, err);
	while (!ret && sf_cursor_left(&table) >= entry_size)
		ret = read_event(header, reader, &table, entry_size, err);
	return ret;
}

/* The bitmap is an array of longs, and all of a 32-bit writer's features are in its first one. */
static void read_feature_bits(struct sf_perf_header *header, struct sf_cursor *cur)
{
	bool halves = false;

	for (size_t i = 0; i < ARRAY_SIZE(header->features); i++) {
		u64 word = sf_cursor_u64(cur);

		if (!i)
			halves = header->session->origin.big_endian &&
				 __builtin_popcountll(word >> 32) > __builtin_popcount((u32)word);
		header->features[i] = halves ? word << 32 | word >> 32 : word;
	}
}

int sf_perf_header_read_file(struct sf_perf_header *header, struct sf_perf_reader *reader,
			     struct sf_error *err)
{
	struct section events, data;
	struct sf_cursor cur;
	u64 entry_size;
	int ret = sf_perf_reader_peek(reader, FILE_HEADER_SIZE, &cur, err);

	if (ret)
		return ret;
	sf_cursor_bytes(&cur, PIPE_HEADER_SIZE);
	entry_size = sf_cursor_u64(&cur);
	events = read_section(&cur);
	data = read_section(&cur);
	read_section(&cur); /* the names of tracepoints, which their formats have too */
	read_feature_bits(header, &cur);
	ret = sf_cursor_check(&cur, "the header", err);
	if (!ret)
		ret = read_events(header, reader, events, entry_size, err);
	if (ret)
		return ret;
	if (data.offset < FILE_HEADER_SIZE || data.offset > INT64_MAX || data.size > INT64_MAX)
		return sf_fail(err, -EBADMSG, "the header at offset 40 misplaces the data");
	header->data_offset = data.offset;
	header->data_size = data.size;
	header->unfinished = !data.size;
	if (data.size)
		reader->end = data.offset + data.size;
	return sf_perf_reader_take(reader, NULL, data.offset, err);
}

static int read_feature(struct sf_perf_header *header, const struct sf_perf_reader *reader,
			u32 feature, struct section section, struct sf_error *err)
{
	sf_cleanup(free) u8 *bytes = NULL;
	struct sf_cursor cur;
	int ret;

	if (!sf_perf_feature_wanted(header, feature))
		return check_present(reader, section, "a feature section", err);
	ret = load(reader, section, "a feature section", &bytes, &cur, err);
	return ret ? ret : sf_perf_feature_parse(header, feature, &cur, err);
}

int sf_perf_header_read_features(struct sf_perf_header *header, const struct sf_perf_reader *reader,
				 struct sf_error *err)
{
	struct section place = { header->data_offset + header->data_size };
	sf_cleanup(free) u8 *bytes = NULL;
	struct sf_cursor table;
	struct sf_error later;
	int ret;

	for (size_t i = 0; i < ARRAY_SIZE(header->features); i++)
		place.size += __builtin_popcountll(header->features[i]) * sizeof(struct section);
	ret = load(reader, place, "the table of features", &bytes, &table, err);
	if (ret)
		return ret;
	/* Sections stand alone, so a bad one does not cost the others. */
	for (u32 feature = 0; feature < 64 * ARRAY_SIZE(header->features); feature++) {
		int result;

		if (!(header->features[feature / 64] >> feature % 64 & 1))
			continue;
		result = read_feature(header, reader, feature, read_section(&table),
				      ret ? &later : err);
		ret = ret ? ret : result;
	}
	return ret;
}

static int take_attr(struct sf_perf_header *header, struct sf_cursor *body, struct sf_error *err)
{
	struct sf_cursor peek = *body;
	struct perf_event_attr attr;
	u32 size;

	sf_cursor_u32(&peek);
	size = sf_cursor_u32(&peek);
	sf_perf_parse_attr(body, sf_max(size, PERF_ATTR_SIZE_VER0), &attr);
	return body->overrun ? 0 : sf_perf_add_event(header, &attr, body, err);
}

static void take_update(struct sf_perf_header *header, struct sf_cursor *body)
{
	const u64 name_update = 2;
	u64 type = sf_cursor_u64(body);
	struct sf_perf_event *event = sf_map_get(&header->ids, sf_cursor_u64(body));
	size_t left = sf_cursor_left(body);

	if (event && type == name_update)
		sf_perf_name_event(event, sf_cursor_bytes(body, left), left);
}

static int take_tracing_data(struct sf_perf_header *header, struct sf_perf_reader *reader,
			     struct sf_perf_record *record, struct sf_error *err)
{
	u32 size = sf_cursor_u32(&record->body);
	sf_cleanup(free) u8 *bytes = NULL;
	struct sf_cursor cur;
	int ret;

	if (sf_perf_holds_tracing_data(record, size))
		return sf_perf_feature_parse(header, SF_PERF_FEATURE_TRACING_DATA, &record->body,
					     err);
	if (size > MAX_SECTION)
		return sf_fail(err, -EBADMSG,
			       "the tracing data at offset %llu is over the limit of %llu MB",
			       sf_perf_record_offset(record), MAX_SECTION >> 20);
	bytes = sf_alloc(size, 1);
	cur = sf_cursor_over(bytes, size, reader->offset, reader->swap);
	ret = sf_perf_reader_take(reader, bytes, size, err);
	return ret ? ret : sf_perf_feature_parse(header, SF_PERF_FEATURE_TRACING_DATA, &cur, err);
}

static int take_feature(struct sf_perf_header *header, struct sf_cursor *body, struct sf_error *err)
{
	u64 feature = sf_cursor_u64(body);

	/* perf ends the list with an empty one, whose number is one past the last that it knows. */
	if (!sf_cursor_left(body) && feature != SF_PERF_FEATURE_STAT)
		return 0;
	if (!sf_perf_feature_wanted(header, feature))
		return 0;
	return sf_perf_feature_parse(header, feature, body, err);
}

int sf_perf_header_take(struct sf_perf_header *header, struct sf_perf_reader *reader,
			struct sf_perf_record *record, struct sf_error *err)
{
	struct sf_cursor *body = &record->body;
	int ret = 0;

	switch (record->type) {
	case SF_PERF_ATTR:
		ret = take_attr(header, body, err);
		break;
	case SF_PERF_EVENT_UPDATE:
		take_update(header, body);
		break;
	case SF_PERF_TRACING_DATA:
		ret = take_tracing_data(header, reader, record, err);
		break;
	case SF_PERF_BUILD_ID:
		sf_perf_parse_build_id(header, record);
		break;
	case SF_PERF_FEATURE:
		ret = take_feature(header, body, err);
		break;
	default:
		if (record->type < SF_PERF_ATTR || record->type > SF_PERF_LAST_USER_RECORD)
			sf_perf_unknown_add(&header->unknown_records, record->type);
		break;
	}
	return ret ? ret : sf_cursor_check(body, "one of perf's own records", err);
}

void sf_perf_unknown_add(struct sf_perf_unknown *unknown, u32 number)
{
	for (u32 i = 0; i < unknown->count; i++)
		if (unknown->numbers[i] == number)
			return;
	if (unknown->count < ARRAY_SIZE(unknown->numbers))
		unknown->numbers[unknown->count++] = number;
	else
		unknown->more = true;
}

static void list_unknown(struct sf_out *out, const char *what,
			 const struct sf_perf_unknown *unknown)
{
	if (unknown->count)
		sf_out_printf(out, "%s%s", out->len ? "; " : "", what);
	for (u32 i = 0; i < unknown->count; i++)
		sf_out_printf(out, "%s %u", i ? "," : "", unknown->numbers[i]);
	if (unknown->more)
		sf_out_str(out, " and more");
}

void sf_perf_header_note_unknown(const struct sf_perf_header *header, const char *path)
{
	sf_cleanup(free) char *list = NULL;
	struct sf_out out;

	sf_out_init(&out, SF_OUT_MEMORY);
	list_unknown(&out, "records of type", &header->unknown_records);
	list_unknown(&out, "header feature", &header->unknown_features);
	list = sf_out_take(&out);
	if (*list)
		sf_note("skipped unknown parts of %s: %s", path, list);
}

// SPDX-License-Identifier: LGPL-2.1
/* pprof's profile.proto, compressed with gzip. */
#define ZLIB_CONST
#include <zlib.h>

#include "output/export/stacks.h"

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define GZIP_MEM_LEVEL	 8
#define CHUNK		 65536

enum {
	WIRE_VARINT = 0,
	WIRE_BYTES = 2
};

/* The field numbers of each message. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_TYPE = 14,
};
enum {
	TYPE_NAME = 1,
	TYPE_UNIT = 2
};
enum {
	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES = 2,
	SAMPLE_LABEL = 3
};
enum {
	LABEL_KEY = 1,
	LABEL_STRING = 2
};
enum {
	MAPPING_ID = 1,
	MAPPING_LIMIT = 3,
	MAPPING_FILE = 5,
	MAPPING_HAS_FUNCTIONS = 7,
	MAPPING_HAS_INLINE_FRAMES = 10,
};
enum {
	LOCATION_ID = 1,
	LOCATION_MAPPING = 2,
	LOCATION_ADDRESS = 3,
	LOCATION_LINE = 4
};
enum {
	LINE_FUNCTION = 1,
	LINE_NUMBER = 2
};
enum {
	FUNCTION_ID = 1,
	FUNCTION_NAME = 2,
	FUNCTION_FILE = 4
};

struct writer {
	struct sf_stacks *stacks;
	struct sf_session strings; /* a name's id is its index in the string table */
	struct sf_map functions;   /* ids, by name and file */
	struct sf_map mappings;	   /* ids, by file */
	struct sf_out profile;
	/* Messages under construction, by how deep they nest. */
	struct sf_out outer;
	struct sf_out inner;
	struct sf_out text;
};

static void put_varint(struct sf_out *out, u64 value)
{
	for (; value >= 0x80; value >>= 7)
		sf_out_char(out, (char)(value | 0x80));
	sf_out_char(out, (char)value);
}

static void put_number(struct sf_out *out, unsigned int field, u64 value)
{
	put_varint(out, field << 3 | WIRE_VARINT);
	put_varint(out, value);
}

static void put_bytes(struct sf_out *out, unsigned int field, const char *bytes, size_t len)
{
	put_varint(out, field << 3 | WIRE_BYTES);
	put_varint(out, len);
	if (len)
		sf_out_bytes(out, bytes, len);
}

/* Empties @message into a field of @out. */
static void put_message(struct sf_out *out, unsigned int field, struct sf_out *message)
{
	put_bytes(out, field, message->data, message->len);
	message->len = 0;
}

/* Empties writer->text into the string table. */
static u32 take_text(struct writer *writer)
{
	u32 id = sf_session_name(&writer->strings, writer->text.data, writer->text.len)->id;

	writer->text.len = 0;
	return id;
}

/* The format demands UTF-8, and pprof prints its strings on terminals as they are. */
static u32 string_id(struct writer *writer, const char *text)
{
	sf_out_text(&writer->text, text, strlen(text));
	return take_text(writer);
}

/* Gives @key the next id, from 1, if it has none. Returns whether it did. */
static bool assign_id(struct sf_map *ids, u64 key, u32 *id)
{
	u32 *known = sf_map_get(ids, key);
	bool fresh = !known;

	if (fresh) {
		known = sf_new(u32);
		*known = ids->count + 1;
		sf_map_add(ids, key, known);
	}
	*id = *known;
	return fresh;
}

static u32 function_id(struct writer *writer, const struct sf_frame *frame)
{
	u32 file = frame->file ? string_id(writer, frame->file->text) : 0, name, id;

	sf_frame_label(&writer->text, frame);
	name = take_text(writer);
	if (assign_id(&writer->functions, (u64)name << 32 | file, &id)) {
		put_number(&writer->inner, FUNCTION_ID, id);
		put_number(&writer->inner, FUNCTION_NAME, name);
		put_number(&writer->inner, FUNCTION_FILE, file);
		put_message(&writer->profile, PROFILE_FUNCTION, &writer->inner);
	}
	return id;
}

/* A mapping only names a file here. It says that it is symbolized, so that pprof opens none. */
static u32 mapping_id(struct writer *writer, const struct sf_name *dso)
{
	u32 file = string_id(writer, dso ? dso->text : SF_UNKNOWN), id;

	if (assign_id(&writer->mappings, file, &id)) {
		put_number(&writer->inner, MAPPING_ID, id);
		put_number(&writer->inner, MAPPING_LIMIT, UINT64_MAX);
		put_number(&writer->inner, MAPPING_FILE, file);
		for (unsigned int has = MAPPING_HAS_FUNCTIONS; has <= MAPPING_HAS_INLINE_FRAMES;
		     has++)
			put_number(&writer->inner, has, true);
		put_message(&writer->profile, PROFILE_MAPPING, &writer->inner);
	}
	return id;
}

static void put_line(struct writer *writer, const struct sf_frame *frame)
{
	u32 function = function_id(writer, frame);

	put_number(&writer->inner, LINE_FUNCTION, function);
	put_number(&writer->inner, LINE_NUMBER, frame->line);
	put_message(&writer->outer, LOCATION_LINE, &writer->inner);
}

static void put_location(struct writer *writer, const struct sf_frame *frame)
{
	put_number(&writer->outer, LOCATION_ID, frame->id + 1);
	put_number(&writer->outer, LOCATION_MAPPING, mapping_id(writer, frame->dso));
	put_number(&writer->outer, LOCATION_ADDRESS, frame->ip);
	for (u32 i = 0; writer->stacks->options->inlined && i < frame->nr_inlines; i++) {
		const struct sf_inline *call = &frame->inlines[i];
		struct sf_frame inlined = {
			.sym = call->sym, .dso = frame->dso, .file = call->file, .line = call->line
		};

		put_line(writer, &inlined);
	}
	put_line(writer, frame);
	put_message(&writer->profile, PROFILE_LOCATION, &writer->outer);
}

/* pprof takes the first mapping for the main program, so that is a user DSO without ".so". */
static void put_locations(struct writer *writer)
{
	const struct sf_stacks *stacks = writer->stacks;

	sf_vec_for_each(frame, &stacks->store.frames) {
		const struct sf_name *dso = (*frame)->dso;

		if (dso && dso->text[0] == '/' && !(*frame)->kernel && !strstr(dso->text, ".so")) {
			mapping_id(writer, dso);
			break;
		}
	}
	sf_vec_for_each(frame, &stacks->store.frames)
		if ((*frame)->dso != stacks->thread_dso)
			put_location(writer, *frame);
}

static void put_type(struct writer *writer, const char *name, const char *unit)
{
	put_number(&writer->outer, TYPE_NAME, string_id(writer, name));
	put_number(&writer->outer, TYPE_UNIT, string_id(writer, unit));
	put_message(&writer->profile, PROFILE_SAMPLE_TYPE, &writer->outer);
}

/* Each event has two columns of values to itself: its count of samples, and its weight. */
static void put_types(struct writer *writer, const struct sf_series *series)
{
	sf_cleanup(free) char *samples = sf_format("%s_samples", series->name);
	sf_cleanup(free) char *about = sf_series_describe(series);
	sf_cleanup(free) char *comment = sf_format("%s: %s", series->name, about);

	put_type(writer, samples, "count");
	put_type(writer, series->name, strcmp(series->unit, "ns") ? series->unit : "nanoseconds");
	put_number(&writer->profile, PROFILE_COMMENT, string_id(writer, comment));
}

static void put_sample(struct writer *writer, const struct sf_stack_sum *sum, size_t column)
{
	const struct sf_stacks *stacks = writer->stacks;

	for (u32 step = sf_path_length(sum) - 1; step; step--)
		put_varint(&writer->inner, sf_path_frame(stacks, sum, step) + 1);
	put_message(&writer->outer, SAMPLE_LOCATIONS, &writer->inner);
	for (size_t i = 0; i < stacks->series.count; i++) {
		put_varint(&writer->inner, i == column ? sum->samples : 0);
		put_varint(&writer->inner, i == column ? sum->weight : 0);
	}
	put_message(&writer->outer, SAMPLE_VALUES, &writer->inner);
	put_number(&writer->inner, LABEL_KEY, string_id(writer, "comm"));
	put_number(&writer->inner, LABEL_STRING,
		   string_id(writer, stacks->store.frames.at[sum->thread]->sym->text));
	put_message(&writer->outer, SAMPLE_LABEL, &writer->inner);
	put_message(&writer->profile, PROFILE_SAMPLE, &writer->outer);
}

static void put_profile(struct writer *writer)
{
	const struct sf_stacks *stacks = writer->stacks;

	string_id(writer, "");
	for (size_t i = 0; i < stacks->series.count; i++) {
		put_types(writer, stacks->series.at[i]);
		sf_vec_for_each(sum, &stacks->series.at[i]->sums)
			put_sample(writer, *sum, i);
	}
	if (stacks->series.count)
		put_number(&writer->profile, PROFILE_DEFAULT_TYPE,
			   string_id(writer, stacks->series.at[0]->name));
	else
		put_type(writer, "samples", "count");
	put_locations(writer);
	sf_vec_for_each(string, &writer->strings.names)
		put_bytes(&writer->profile, PROFILE_STRING, (*string)->text, (*string)->len);
}

static int compress_into(struct sf_out *out, const struct sf_out *plain, struct sf_error *err)
{
	z_stream stream = { .next_in = (const u8 *)plain->data, .avail_in = plain->len };
	int status;

	if (plain->len > INT32_MAX)
		return sf_fail(err, -EFBIG,
			       "the profile is over pprof's limit of 2 GiB; use --filter");
	status = deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, GZIP_MEM_LEVEL,
			      Z_DEFAULT_STRATEGY);
	while (status == Z_OK) {
		stream.next_out = (u8 *)sf_out_reserve(out, CHUNK);
		stream.avail_out = CHUNK;
		status = deflate(&stream, Z_FINISH);
		out->len += CHUNK - stream.avail_out;
	}
	deflateEnd(&stream);
	if (status != Z_STREAM_END)
		return sf_fail(err, -EIO, "cannot compress the profile: %s", zError(status));
	return 0;
}

static int write_pprof(struct sf_stacks *stacks, struct sf_out *out, struct sf_error *err)
{
	struct writer writer = { .stacks = stacks };
	struct sf_out *buffers[] = { &writer.profile, &writer.outer, &writer.inner, &writer.text };
	int ret;

	for (size_t i = 0; i < ARRAY_SIZE(buffers); i++)
		sf_out_init(buffers[i], SF_OUT_MEMORY);
	put_profile(&writer);
	ret = compress_into(out, &writer.profile, err);
	for (size_t i = 0; i < ARRAY_SIZE(buffers); i++)
		sf_out_release(buffers[i]);
	sf_map_release(&writer.functions, free);
	sf_map_release(&writer.mappings, free);
	sf_session_release(&writer.strings);
	return ret;
}

int sf_export_pprof(const struct sf_export_options *options, struct sf_exporter **exporter,
		    struct sf_error *err)
{
	if (!strcmp(options->target, "-") && isatty(STDOUT_FILENO))
		return sf_fail_usage(err, "pprof's format is binary; name a file with -o");
	return sf_stacks_create(options, SF_GRAIN_ADDRESS, write_pprof, exporter, err);
}

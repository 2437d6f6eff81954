// SPDX-License-Identifier: LGPL-2.1
/* pprof's profile.proto, compressed with gzip. */
#include "model/text-map.h"
#include "output/export/stacks.h"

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
	PROFILE_DURATION = 10,
	PROFILE_PERIOD_TYPE = 11,
	PROFILE_PERIOD = 12,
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
	MAPPING_START = 2,
	MAPPING_LIMIT = 3,
	MAPPING_OFFSET = 4,
	MAPPING_FILE = 5,
	MAPPING_BUILD_ID = 6,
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
	FUNCTION_FILE = 4,
	FUNCTION_START_LINE = 5,
};

/* All processes' mappings of one part of a file become one, at the address that the first had. */
struct mapping {
	u32 id;
	const struct sf_name *dso;
	struct sf_text_map map; /* zeroed if the frames have none; they keep their addresses then */
	u64 start;
	bool has_names;
	u64 samples;			 /* that have it anywhere on their stack */
	const struct sf_stack_sum *last; /* that was counted there */
};

struct writer {
	struct sf_stacks *stacks;
	struct sf_session strings; /* a name's id is its index in the string table */
	struct sf_map functions;   /* ids, by name and file */
	struct sf_map mappings;	   /* by dso and text_map */
	SF_VEC(struct mapping *) by_frame;
	const struct sf_series *for_go; /* whose count is given again under Go's name; or NULL */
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
		put_number(&writer->inner, FUNCTION_START_LINE, frame->first_line);
		put_message(&writer->profile, PROFILE_FUNCTION, &writer->inner);
	}
	return id;
}

static struct mapping *find_mapping(struct writer *writer, const struct sf_frame *frame)
{
	struct sf_text_map map;
	bool is_file = sf_text_map_of(frame, &map);
	u64 key = (frame->dso ? frame->dso->id + 1ULL : 0) << 32 |
		  (is_file ? frame->text_map->id + 1 : 0);
	struct mapping *mapping = sf_map_get(&writer->mappings, key);

	if (!mapping) {
		mapping = sf_new(struct mapping);
		*mapping = (struct mapping){ writer->mappings.count + 1, frame->dso };
		sf_map_add(&writer->mappings, key, mapping);
	}
	if (is_file && !mapping->map.size) {
		mapping->map = map;
		/* A caller's file_offset is one byte before its ip. */
		mapping->start = (frame->ip - (frame->file_offset - map.pgoff)) & ~1ULL;
	}
	mapping->has_names |= frame->sym || !is_file;
	return mapping;
}

static void find_mappings(struct writer *writer)
{
	const struct sf_stacks *stacks = writer->stacks;

	sf_vec_for_each(frame, &stacks->store.frames) {
		struct mapping *mapping =
			(*frame)->dso == stacks->thread_dso ? NULL : find_mapping(writer, *frame);

		*sf_vec_add(&writer->by_frame) = mapping;
	}
}

static void count_in_mappings(struct writer *writer, const struct sf_stack_sum *sum)
{
	for (u32 level = 0; level < sum->chain->depth; level++) {
		struct mapping *mapping = writer->by_frame.at[sum->chain->frames[level]];

		if (mapping && mapping->last != sum) {
			mapping->samples += sum->samples;
			mapping->last = sum;
		}
	}
}

static u64 rank_as_program(const struct mapping *mapping)
{
	const char *path = mapping->dso ? mapping->dso->text : "";

	return path[0] == '/' && path[1] != '/' && !strstr(path, ".so") ? mapping->samples + 1 : 0;
}

/* pprof takes the first mapping for the program, whose binary its command line may name. */
static int program_first(const void *left, const void *right)
{
	const struct mapping *a = *(struct mapping *const *)left,
			     *b = *(struct mapping *const *)right;

	if (rank_as_program(a) != rank_as_program(b))
		return rank_as_program(a) > rank_as_program(b) ? -1 : 1;
	return (a->id > b->id) - (a->id < b->id);
}

/* pprof looks for the file of a mapping without names. For the others it would lose some of ours.
 */
static void put_mapping(struct writer *writer, const struct mapping *mapping)
{
	const struct sf_text_map *map = &mapping->map;
	struct sf_out *out = &writer->inner;

	put_number(out, MAPPING_ID, mapping->id);
	put_number(out, MAPPING_START, mapping->start);
	put_number(out, MAPPING_LIMIT, map->size ? mapping->start + map->size : UINT64_MAX);
	put_number(out, MAPPING_OFFSET, map->pgoff);
	put_number(out, MAPPING_FILE,
		   string_id(writer, mapping->dso ? mapping->dso->text : SF_UNKNOWN));
	put_number(out, MAPPING_BUILD_ID, string_id(writer, map->build_id));
	for (unsigned int has = MAPPING_HAS_FUNCTIONS; has <= MAPPING_HAS_INLINE_FRAMES; has++)
		put_number(out, has, mapping->has_names);
	put_message(&writer->profile, PROFILE_MAPPING, out);
}

static void put_mappings(struct writer *writer)
{
	SF_VEC(struct mapping *) sorted = { 0 };

	sf_map_for_each(slot, &writer->mappings)
		*sf_vec_add(&sorted) = slot->value;
	if (sorted.count)
		qsort(sorted.at, sorted.count, sizeof(struct mapping *), program_first);
	sf_vec_for_each(mapping, &sorted)
		put_mapping(writer, *mapping);
	free(sorted.at);
}

static void put_line(struct writer *writer, const struct sf_frame *frame)
{
	u32 function = function_id(writer, frame);

	put_number(&writer->inner, LINE_FUNCTION, function);
	put_number(&writer->inner, LINE_NUMBER, frame->line);
	put_message(&writer->outer, LOCATION_LINE, &writer->inner);
}

static void put_location(struct writer *writer, const struct sf_frame *frame,
			 const struct mapping *mapping)
{
	put_number(&writer->outer, LOCATION_ID, frame->id + 1);
	put_number(&writer->outer, LOCATION_MAPPING, mapping->id);
	put_number(&writer->outer, LOCATION_ADDRESS,
		   mapping->map.size ? mapping->start + frame->file_offset - mapping->map.pgoff :
				       frame->ip);
	for (u32 i = 0; writer->stacks->options->inlined && i < frame->nr_inlines; i++) {
		const struct sf_inline *call = &frame->inlines[i];

		put_line(writer, &(struct sf_frame){ .sym = call->sym,
						     .dso = frame->dso,
						     .file = call->file,
						     .line = call->line,
						     .first_line = call->first_line });
	}
	put_line(writer, frame);
	put_message(&writer->profile, PROFILE_LOCATION, &writer->outer);
}

/* "go build -pgo" finds its weights by the name samples, so a Go program gets such a column. */
static const struct sf_series *find_series_for_go(const struct sf_stacks *stacks)
{
	bool is_go = false;

	sf_vec_for_each(frame, &stacks->store.frames)
		is_go |= (*frame)->file && !strcmp(strrchr((*frame)->file->text, '.') ?: "", ".go");
	sf_vec_for_each(series, &stacks->series)
		if (is_go && (*series)->kind == SF_KIND_SAMPLE)
			return *series;
	return NULL;
}

static void put_type(struct writer *writer, unsigned int field, const char *name, const char *unit)
{
	put_number(&writer->outer, TYPE_NAME, string_id(writer, name));
	put_number(&writer->outer, TYPE_UNIT, string_id(writer, unit));
	put_message(&writer->profile, field, &writer->outer);
}

static const char *unit_of(const struct sf_series *series)
{
	return strcmp(series->unit, "ns") ? series->unit : "nanoseconds";
}

/* Each event has two columns of values to itself: its count of samples, and its weight. */
static void put_types(struct writer *writer, const struct sf_series *series)
{
	sf_cleanup(free) char *samples = sf_format("%s_samples", series->name);
	sf_cleanup(free) char *about = sf_series_describe(series);
	sf_cleanup(free) char *comment = sf_format("%s: %s", series->name, about);

	put_type(writer, PROFILE_SAMPLE_TYPE, samples, "count");
	put_type(writer, PROFILE_SAMPLE_TYPE, series->name, unit_of(series));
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
	if (writer->for_go)
		put_varint(&writer->inner,
			   stacks->series.at[column] == writer->for_go ? sum->samples : 0);
	put_message(&writer->outer, SAMPLE_VALUES, &writer->inner);
	put_number(&writer->inner, LABEL_KEY, string_id(writer, "comm"));
	put_number(&writer->inner, LABEL_STRING,
		   string_id(writer, stacks->store.frames.at[sum->thread]->sym->text));
	put_message(&writer->outer, SAMPLE_LABEL, &writer->inner);
	put_message(&writer->profile, PROFILE_SAMPLE, &writer->outer);
}

static void put_default(struct writer *writer, const struct sf_series *series)
{
	put_number(&writer->profile, PROFILE_DEFAULT_TYPE, string_id(writer, series->name));
	put_type(writer, PROFILE_PERIOD_TYPE, series->name, unit_of(series));
	put_number(&writer->profile, PROFILE_PERIOD,
		   series->weight / sf_max(series->counts.kept, 1));
}

static void put_profile(struct writer *writer)
{
	const struct sf_stacks *stacks = writer->stacks;

	string_id(writer, "");
	find_mappings(writer);
	writer->for_go = find_series_for_go(stacks);
	for (size_t i = 0; i < stacks->series.count; i++) {
		put_types(writer, stacks->series.at[i]);
		sf_vec_for_each(sum, &stacks->series.at[i]->sums) {
			put_sample(writer, *sum, i);
			count_in_mappings(writer, *sum);
		}
	}
	if (writer->for_go || !stacks->series.count)
		put_type(writer, PROFILE_SAMPLE_TYPE, "samples", "count");
	if (stacks->series.count)
		put_default(writer, stacks->series.at[0]);
	put_number(&writer->profile, PROFILE_DURATION, stacks->duration);
	put_mappings(writer);
	for (size_t id = 0; id < writer->by_frame.count; id++)
		if (writer->by_frame.at[id])
			put_location(writer, stacks->store.frames.at[id], writer->by_frame.at[id]);
	sf_vec_for_each(string, &writer->strings.names)
		put_bytes(&writer->profile, PROFILE_STRING, (*string)->text, (*string)->len);
}

static int write_pprof(struct sf_stacks *stacks, struct sf_out *out, struct sf_error *err)
{
	struct writer writer = { .stacks = stacks };
	struct sf_out *buffers[] = { &writer.profile, &writer.outer, &writer.inner, &writer.text };
	int ret = 0;

	for (size_t i = 0; i < ARRAY_SIZE(buffers); i++)
		sf_out_init(buffers[i], SF_OUT_MEMORY);
	put_profile(&writer);
	if (writer.profile.len > INT32_MAX)
		ret = sf_fail(err, -EFBIG,
			      "the profile is over pprof's limit of 2 GiB; use --filter");
	else
		sf_out_bytes(out, writer.profile.data, writer.profile.len);
	for (size_t i = 0; i < ARRAY_SIZE(buffers); i++)
		sf_out_release(buffers[i]);
	sf_map_release(&writer.functions, free);
	sf_map_release(&writer.mappings, free);
	free(writer.by_frame.at);
	sf_session_release(&writer.strings);
	return ret;
}

int sf_export_pprof(const struct sf_export_options *options, struct sf_exporter **exporter,
		    struct sf_error *err)
{
	if (!strcmp(options->target, "-") && isatty(STDOUT_FILENO))
		return sf_fail_usage(err, "pprof's format is binary; name a file with -o");
	return sf_stacks_create(
		options, (struct sf_stacks_format){ SF_GRAIN_ADDRESS, write_pprof, .gzip = true },
		exporter, err);
}

// SPDX-License-Identifier: LGPL-2.1
/* report --annotate: the samples of one function, by source line and by instruction. */
#include "data-src.h"
#include "filter/filter.h"
#include "output/aggregate/chains.h"
#include "output/report/listing.h"
#include "output/report/report.h"
#include "output/report/source-text.h"

#define SHOWN_LEVELS 3

struct sums {
	u64 samples;
	u64 period;
	u64 weight;
	u64 timed; /* how many samples have a weight */
	u64 levels[SF_MEM_LVL_COUNT];
};

/* The samples of one event in one frame. */
struct place {
	const struct sf_event *event;
	const struct sf_frame *frame;
	struct sums sums;
};

struct annotation {
	struct sf_sink sink;
	struct sf_session *session;
	const struct sf_report_options *options;
	const struct sf_name *name;
	struct sf_filter *filter; /* for the plainer forms of a name */
	struct sf_bound_filter *matcher;
	SF_VEC(u8) wanted; /* by frame: 0 before it is known, else 1 + the answer */
	struct sf_map places;
	SF_VEC(u64) periods; /* by event, of all functions */
	struct sf_source_texts texts;
};

/* One function's samples of one event. */
struct function {
	const struct sf_event *event;
	const struct sf_frame *frame; /* any of them */
	struct sums total;
	struct sf_listing listing;
	struct sums *sums; /* by instruction */
};

struct source_line {
	const struct sf_instruction *first;
	struct sums sums;
};

static bool is_wanted(struct annotation *annotation, const struct sf_record *record)
{
	const struct sf_frame *frame = record->frame;
	u8 *known;

	while (sf_unlikely(annotation->wanted.count <= frame->id))
		sf_vec_add(&annotation->wanted);
	known = &annotation->wanted.at[frame->id];
	if (sf_unlikely(!*known))
		*known = 1 + ((frame->sym ?: frame->label) == annotation->name ||
			      sf_bound_filter_test(annotation->matcher, record) == SF_KEEP);
	return *known - 1;
}

static int take_record(struct sf_sink *sink, struct sf_record *record, struct sf_error *err)
{
	struct annotation *annotation = container_of(sink, struct annotation, sink);
	struct place *place;
	u64 key;

	if (record->kind != SF_KIND_SAMPLE || !sf_record_has(record, SF_HAS_FRAME))
		return 0;
	while (sf_unlikely(annotation->periods.count <= record->event->index))
		sf_vec_add(&annotation->periods);
	annotation->periods.at[record->event->index] += sf_record_weight(record);
	if (!is_wanted(annotation, record))
		return 0;
	key = (u64)record->event->index << 32 | record->frame->id;
	place = sf_map_get(&annotation->places, key);
	if (!place) {
		place = sf_new(struct place);
		*place = (struct place){ record->event, record->frame };
		sf_map_add(&annotation->places, key, place);
	}
	place->sums.samples++;
	place->sums.period += sf_record_weight(record);
	if (sf_record_has(record, SF_HAS_WEIGHT) && record->v.weight) {
		place->sums.weight += record->v.weight;
		place->sums.timed++;
	}
	if (sf_record_has(record, SF_HAS_DATA_SRC))
		place->sums.levels[record->v.mem.lvl]++;
	return 0;
}

static void add_sums(struct sums *to, const struct sums *more)
{
	to->samples += more->samples;
	to->period += more->period;
	to->weight += more->weight;
	to->timed += more->timed;
	for (size_t i = 0; i < SF_MEM_LVL_COUNT; i++)
		to->levels[i] += more->levels[i];
}

#define compare_numbers(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_names(const struct sf_name *a, const struct sf_name *b)
{
	return strcmp(a ? a->text : "", b ? b->text : "");
}

/* Where its function starts in the file. Without one, the name alone tells the function. */
static u64 start_of(const struct sf_frame *frame)
{
	return frame->text_map ? frame->file_offset - frame->offset : 0;
}

/* The build id is last in the name of a text map, and tells two builds at one path apart. */
static const char *build_of(const struct sf_frame *frame)
{
	return (frame->text_map ? strrchr(frame->text_map->text, ',') : NULL) ?: "";
}

static int compare_functions(const struct place *a, const struct place *b)
{
	const struct sf_frame *x = a->frame, *y = b->frame;

	if (a->event != b->event)
		return compare_numbers(a->event->index, b->event->index);
	return compare_names(x->dso, y->dso)		?:
		       strcmp(build_of(x), build_of(y)) ?:
		       compare_names(x->sym, y->sym)	?:
							  compare_numbers(start_of(x), start_of(y));
}

static int compare_places(const void *left, const void *right)
{
	const struct place *a = *(struct place *const *)left, *b = *(struct place *const *)right;

	return compare_functions(a, b) ?: compare_numbers(a->frame->offset, b->frame->offset);
}

static bool has_levels(const struct sums *sums)
{
	for (size_t i = SF_MEM_LVL_NA + 1; i < SF_MEM_LVL_COUNT; i++)
		if (sums->levels[i])
			return true;
	return false;
}

static void put_levels(struct sums sums, struct sf_table *table)
{
	struct sf_out *out = sf_table_cell(table, "levels", SF_ALIGN_LEFT);
	struct sf_json json = { out, .spaced = true };

	if (table->json)
		sf_json_begin(&json, NULL, '{');
	for (size_t shown = 0; shown < (table->json ? SF_MEM_LVL_COUNT : SHOWN_LEVELS); shown++) {
		size_t most = 0;

		for (size_t i = 0; i < SF_MEM_LVL_COUNT; i++)
			most = sums.levels[i] > sums.levels[most] ? i : most;
		if (sums.levels[most] && table->json)
			sf_json_u64(&json, sf_mem_name(SF_MEM_LVL, most), sums.levels[most]);
		else if (sums.levels[most])
			sf_out_printf(out, "%s%s %.0f%%", shown ? ", " : "",
				      sf_mem_name(SF_MEM_LVL, most),
				      sf_percent(sums.levels[most], sums.samples));
		sums.levels[most] = 0;
	}
	if (table->json)
		sf_json_end(&json, '}');
}

/* Text leaves the cells of what has no samples empty, so that the others stand out. */
static void put_sums(const struct function *function, const struct sums *sums,
		     struct sf_table *table)
{
	sf_table_row(table, function->event);
	if (sums->samples || table->json) {
		sf_table_percent(table, "percent", sums->period, function->total.period);
		sf_table_count(table, "samples", sums->samples);
	} else {
		sf_table_cell(table, "percent", SF_ALIGN_RIGHT);
		sf_table_cell(table, "samples", SF_ALIGN_RIGHT);
	}
	if (table->json)
		sf_table_count(table, "period", sums->period);
	if (table->json && function->total.timed)
		sf_table_count(table, "weight", sums->weight);
	if (sums->timed)
		sf_table_decimal(table, table->json ? "mean" : "latency",
				 (double)sums->weight / (double)sums->timed);
	else if (function->total.timed && !table->json)
		sf_table_cell(table, "latency", SF_ALIGN_RIGHT);
	if (has_levels(&function->total))
		put_levels(*sums, table);
}

static void put_place(const struct function *function, const struct sf_instruction *instruction,
		      bool repeated, struct sf_table *table)
{
	if (!table->json) {
		struct sf_out *out = sf_table_cell(table, "srcline", SF_ALIGN_LEFT);

		if (instruction->file && !repeated)
			sf_print_line(out, &(struct sf_inline){ NULL, instruction->file,
								instruction->line });
		return;
	}
	sf_table_text(table, function->frame->sym ? "sym" : "label",
		      (function->frame->sym ?: function->frame->label)->text);
	if (function->frame->dso)
		sf_table_text(table, "dso", function->frame->dso->text);
	if (instruction->file) {
		sf_table_text(table, "file", instruction->file->text);
		sf_table_count(table, "line", instruction->line);
	}
}

static bool share_line(const struct sf_instruction *a, const struct sf_instruction *b)
{
	return a->file == b->file && a->line == b->line;
}

static int larger_line_first(const void *left, const void *right)
{
	const struct source_line *a = left, *b = right;

	return compare_numbers(b->sums.period, a->sums.period) ?:
		       compare_numbers(a->first->offset, b->first->offset);
}

static bool is_shown(const struct annotation *annotation, const struct function *function,
		     const struct sums *sums)
{
	return sf_percent(sums->period, function->total.period) >=
	       annotation->options->percent_limit;
}

static void put_lines(struct annotation *annotation, const struct function *function,
		      struct sf_table *table)
{
	SF_VEC(struct source_line) lines = { 0 };

	for (size_t i = 0; i < function->listing.instructions.count; i++) {
		const struct sf_instruction *instruction = &function->listing.instructions.at[i];
		size_t at = 0;

		if (!function->sums[i].samples || !instruction->file)
			continue;
		while (at < lines.count && !share_line(lines.at[at].first, instruction))
			at++;
		if (at == lines.count)
			sf_vec_add(&lines)->first = instruction;
		add_sums(&lines.at[at].sums, &function->sums[i]);
	}
	if (lines.count)
		qsort(lines.at, lines.count, sizeof(*lines.at), larger_line_first);
	lines.count = sf_min(lines.count, annotation->options->top ?: SIZE_MAX);
	sf_vec_for_each(line, &lines) {
		const char *text = sf_source_text(&annotation->texts, line->first->file,
						  line->first->line, function->listing.built);

		if (!is_shown(annotation, function, &line->sums))
			break;
		put_sums(function, &line->sums, table);
		put_place(function, line->first, false, table);
		if (text || !table->json)
			sf_table_text(table, "source", text ?: "");
	}
	free(lines.at);
}

static int larger_first(const void *left, const void *right)
{
	return compare_numbers(*(const u64 *)right, *(const u64 *)left);
}

/* The least period among the instructions that --top leaves. */
static u64 least_period(const struct function *function, u64 top)
{
	size_t count = function->listing.instructions.count;
	sf_cleanup(free) u64 *periods = sf_alloc(count, sizeof(u64));

	if (!top)
		return 0;
	for (size_t i = 0; i < count; i++)
		periods[i] = function->sums[i].period;
	qsort(periods, count, sizeof(u64), larger_first);
	return sf_max(periods[sf_min(top, count) - 1], 1);
}

static void put_instructions(struct annotation *annotation, const struct function *function,
			     struct sf_table *table)
{
	u64 top = annotation->options->top, least = least_period(function, top), ties = top;
	const struct sf_instruction *previous = NULL;

	for (size_t i = 0; i < function->listing.instructions.count; i++)
		ties -= top && function->sums[i].period > least;
	for (size_t i = 0; i < function->listing.instructions.count; i++) {
		const struct sf_instruction *instruction = &function->listing.instructions.at[i];
		const struct sums *sums = &function->sums[i];

		if (sums->period < least || !is_shown(annotation, function, sums) ||
		    (top && sums->period == least && !ties))
			continue;
		ties -= top && sums->period == least;
		put_sums(function, sums, table);
		if (table->json)
			sf_table_count(table, "offset", instruction->offset);
		else
			sf_out_printf(sf_table_cell(table, "offset", SF_ALIGN_RIGHT), "+0x%llx",
				      instruction->offset);
		put_place(function, instruction, previous && share_line(previous, instruction),
			  table);
		if (instruction->text)
			sf_table_text(table, "insn", instruction->text);
		previous = instruction;
	}
}

static struct function read_function(struct annotation *annotation, struct place *const *places,
				     size_t count)
{
	sf_cleanup(free) const struct sf_frame **frames = sf_alloc(count, sizeof(void *));
	struct function function = { (*places)->event, (*places)->frame };
	size_t at = 0;

	for (size_t i = 0; i < count; i++)
		frames[i] = places[i]->frame;
	sf_listing_read(&function.listing, annotation->session, annotation->options->symfs, frames,
			count);
	function.sums = sf_alloc(function.listing.instructions.count, sizeof(*function.sums));
	for (size_t i = 0; i < count; i++) {
		while (function.listing.instructions.at[at].offset < frames[i]->offset)
			at++;
		add_sums(&function.sums[at], &places[i]->sums);
		add_sums(&function.total, &places[i]->sums);
	}
	if (function.listing.problem)
		sf_warn("%s in %s has only its sampled offsets, without instructions: %s",
			(function.frame->sym ?: function.frame->label)->text,
			function.frame->dso ? function.frame->dso->text : SF_UNKNOWN,
			function.listing.problem);
	return function;
}

static void put_text(struct annotation *annotation, const struct function *function,
		     struct sf_table *table)
{
	const struct sf_frame *frame = function->frame;

	sf_table_title(
		table, "%s in %s: %llu samples, %.2f%% of %s", (frame->sym ?: frame->label)->text,
		frame->dso ? frame->dso->text : SF_UNKNOWN, function->total.samples,
		sf_percent(function->total.period, annotation->periods.at[function->event->index]),
		function->event->name);
	put_lines(annotation, function, table);
	sf_table_title(table, "By instruction");
	put_instructions(annotation, function, table);
}

static void put_functions(struct annotation *annotation, const struct function *functions,
			  size_t count)
{
	struct sf_table table;

	sf_table_init(&table, annotation->session, annotation->options);
	sf_table_list(&table, "rows");
	for (size_t i = 0; i < count; i++) {
		if (!i || functions[i].event != functions[i - 1].event)
			sf_table_event_head(&table, functions[i].event);
		(table.json ? put_instructions : put_text)(annotation, &functions[i], &table);
	}
	sf_table_list(&table, "lines");
	for (size_t i = 0; table.json && i < count; i++)
		put_lines(annotation, &functions[i], &table);
	sf_table_finish(&table);
}

static int refuse(const struct annotation *annotation, struct sf_error *err)
{
	const char *typed = annotation->options->function, *nearest;
	SF_VEC(const char *) names = { 0 };

	sf_vec_for_each(frame, &annotation->session->frames)
		if ((*frame)->sym && strcmp((*frame)->sym->text, typed) != 0)
			*sf_vec_add(&names) = (*frame)->sym->text;
	nearest = sf_nearest_word(typed, names.at, names.count);
	free(names.at);
	if (nearest)
		return sf_fail(err, -ENODATA, "no sample fell in %s; did you mean %s?", typed,
			       nearest);
	return sf_fail(
		err, -ENODATA,
		"no sample fell in %s; report --sort sym lists the functions, and an inlined one counts for its caller",
		typed);
}

static int print_report(struct sf_sink *sink, struct sf_error *err)
{
	struct annotation *annotation = container_of(sink, struct annotation, sink);
	SF_VEC(struct function) functions = { 0 };
	SF_VEC(struct place *) places = { 0 };

	sf_map_for_each(slot, &annotation->places)
		*sf_vec_add(&places) = slot->value;
	if (!places.count)
		return refuse(annotation, err);
	qsort(places.at, places.count, sizeof(struct place *), compare_places);
	for (size_t first = 0, end = 1; first < places.count; end++) {
		if (end < places.count && !compare_functions(places.at[first], places.at[end]))
			continue;
		*sf_vec_add(&functions) = read_function(annotation, places.at + first, end - first);
		first = end;
	}
	put_functions(annotation, functions.at, functions.count);
	sf_vec_for_each(function, &functions) {
		sf_listing_release(&function->listing);
		free(function->sums);
	}
	free(functions.at);
	free(places.at);
	return 0;
}

static void destroy(struct sf_sink *sink)
{
	struct annotation *annotation = container_of(sink, struct annotation, sink);

	sf_bound_filter_free(annotation->matcher);
	sf_filter_free(annotation->filter);
	sf_map_release(&annotation->places, free);
	sf_source_texts_release(&annotation->texts);
	free(annotation->periods.at);
	free(annotation->wanted.at);
	free(annotation);
}

int sf_report_annotate(struct sf_session *session, const struct sf_report_options *options,
		       struct sf_sink **sink, struct sf_error *err)
{
	struct annotation *annotation = sf_new(struct annotation);

	*annotation = (struct annotation){
		.sink = { SF_HAS_FRAME, take_record, print_report, destroy },
		.session = session,
		.options = options,
		.name = sf_session_str(session, options->function),
		.texts.symfs = options->symfs,
	};
	*sink = &annotation->sink;
	return sf_filter_of_names(&annotation->filter, "sym", &options->function, 1, err) ?:
		       sf_filter_bind(annotation->filter, NULL, SF_BIND_FILE, &annotation->matcher,
				      err);
}

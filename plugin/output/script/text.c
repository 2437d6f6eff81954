// SPDX-License-Identifier: LGPL-2.1
/* Prints records in the columns of perf script, so that what parses those parses these. */
#include "model/tables.h"
#include "output/script/columns.h"
#include "output/script/script.h"
#include "output/script/snippets.h"
#include "output/script/stamp.h"
#include "print/ibs.h"
#include "print/print.h"
#include "print/tracepoint.h"
#include "pt-names.h"

#define COMM_WIDTH  16
#define FLAGS_WIDTH 21
/* perf pads every event's name to the longest, however long that is. */
#define MAX_NAME_WIDTH 32

#define STAMP_FIELDS (SF_F_COMM | SF_F_PID | SF_F_TID | SF_F_CPU | SF_F_MISC | SF_F_TIME)

/* How to print the records of one event. */
struct style {
	u32 fields;
	u32 asked; /* these get a "-" where the record lacks them, to keep the columns apart */
	bool inlines;
	const struct sf_event *event;
	int name_width;
	struct places *places;
};

/* The text of frames, for one choice of fields. */
struct places {
	u32 fields;
	struct sf_snippets alone;
	struct sf_snippets stacked;
};

struct printer {
	struct sf_sink sink;
	const struct sf_session *session;
	const struct sf_script_options *options;
	struct sf_out *out;
	SF_VEC(struct style) styles; /* by event */
	SF_VEC(struct places *) places;
	struct sf_snippets names;
	struct sf_stamps stamps;
	u8 ibs_quirks;
	u8 decimals;
	u64 hidden_gaps;
};

static void make_name(struct sf_out *out, const void *object, const void *context)
{
	const struct style *style = object;
	size_t len = strlen(style->event->name);

	if (len < (size_t)style->name_width)
		sf_out_printf(out, "%*s", style->name_width - (int)len, "");
	sf_out_text(out, style->event->name, len);
	sf_out_str(out, ": ");
}

static void put_stamp(struct printer *printer, const struct style *style, const struct sf_values *v,
		      bool stacked)
{
	struct sf_stamp_style stamp = {
		.fields = style->fields & STAMP_FIELDS,
		.asked = style->asked & STAMP_FIELDS,
		.comm_width = stacked ? 0 : COMM_WIDTH,
		.decimals = printer->decimals,
	};

	if (stamp.fields)
		sf_stamps_put(&printer->stamps, printer->out, stamp, v);
}

static void put_period(struct sf_out *out, const struct sf_values *v, bool asked)
{
	if (v->has & (SF_HAS_PERIOD | SF_HAS_DURATION))
		sf_column_decimal(out, v->has & SF_HAS_DURATION ? v->duration : v->period, 10, ' ');
	else if (asked)
		sf_column_missing(out, 10);
	else
		return;
	sf_out_char(out, ' ');
}

static void put_flags(struct sf_out *out, u32 flags)
{
	char words[SF_FLAGS_TEXT_SIZE];
	size_t len = sf_flags_words(flags, words), width = sf_max(len, FLAGS_WIDTH);
	const char *states = strchr(words, '(');
	size_t first = states ? (size_t)(states - words) : len;
	char *end;

	sf_out_str(out, "  ");
	end = sf_column_fill(out, 0, width, ' ');
	memcpy(end - width, words, first);
	memcpy(end - (len - first), words + first, len - first);
	sf_out_char(out, ' ');
}

static void put_evt(struct sf_out *out, const struct sf_record *record)
{
	char name[SF_EVD_NAME_SIZE];

	sf_out_str(out, " cfe: ");
	sf_out_str(out, sf_cfe_name(record->v.evt_type));
	sf_out_str(out, sf_record_has(record, SF_HAS_IP) ? " IP: 1" : " IP: 0");
	sf_out_str(out, " vector: ");
	sf_column_decimal(out, record->v.vector, 0, ' ');
	for (u32 i = 0; i < record->evt.nr_evds; i++) {
		sf_out_char(out, ' ');
		sf_out_str(out, sf_evd_name(record->evt.evds[i].type, name));
		sf_out_str(out, record->evt.evds[i].payload ? ": 0x" : ": ");
		sf_out_hex(out, record->evt.evds[i].payload);
	}
}

static void put_synth(struct sf_out *out, const struct sf_record *record)
{
	if (record->kind == SF_KIND_EVT) {
		put_evt(out, record);
	} else if (record->kind == SF_KIND_IFLAG) {
		sf_out_str(out, " IFLAG: ");
		sf_out_bytes(out, record->v.iflag ? "0->1" : "1->0", 4);
		sf_out_bytes(out, record->iflag.via_branch ? " via branch" : " non branch", 11);
	} else if (record->kind != SF_KIND_SAMPLE || record->v.has & (SF_HAS_PROBE | SF_HAS_SPAN)) {
		sf_print_details(out, record);
	}
}

/* Starts a column of numbers, and tells whether its value is to follow. */
static inline bool begin_column(struct sf_out *out, const struct style *style, u32 field,
				bool present)
{
	if (!((present ? style->fields : style->asked) & field))
		return false;
	sf_out_char(out, ' ');
	if (!present)
		sf_column_missing(out, SF_COLUMN_WIDE);
	return present;
}

static void put_memory(struct sf_out *out, const struct style *style,
		       const struct sf_record *record)
{
	const struct sf_values *v = &record->v;
	bool source = v->has & SF_HAS_DATA_SRC;
	bool says = source && sf_mem_is_known(&v->mem);

	if (record->kind != SF_KIND_BRANCH &&
	    begin_column(out, style, SF_F_ADDR, v->has & SF_HAS_ADDR))
		sf_column_hex(out, v->addr);
	if (begin_column(out, style, SF_F_DATA_SRC, style->asked & SF_F_DATA_SRC ? source : says)) {
		sf_column_hex(out, v->data_src);
		sf_print_mem(out, &v->mem);
	}
	if (begin_column(out, style, SF_F_WEIGHT, v->has & SF_HAS_WEIGHT))
		sf_column_decimal(out, v->weight, SF_COLUMN_WIDE - 1, ' ');
	if (begin_column(out, style, SF_F_INS_LAT, v->has & SF_HAS_WEIGHTS))
		sf_column_decimal(out, v->weight2, SF_COLUMN_WIDE - 1, ' ');
	if (begin_column(out, style, SF_F_RETIRE_LAT, v->has & SF_HAS_WEIGHTS))
		sf_column_decimal(out, v->weight3, SF_COLUMN_WIDE - 1, ' ');
	if (begin_column(out, style, SF_F_CGROUP, record->cgroup_path))
		sf_print_name(out, record->cgroup_path);
	if (begin_column(out, style, SF_F_MAPPING, v->has & SF_HAS_MAPPING))
		sf_print_name(out, record->mapping);
}

static void put_page_size(struct sf_out *out, u64 size)
{
	const char *unit = "BKMGTPE";

	for (; size && size % 1024 == 0; size /= 1024)
		unit++;
	sf_out_u64(out, size);
	sf_out_char(out, *unit);
}

static void put_last_columns(struct sf_out *out, const struct style *style,
			     const struct sf_record *record)
{
	if (style->fields & SF_F_BRSTACK)
		sf_print_branches(out, record);
	for (u32 i = 0; style->fields >= SF_F_LAST && i < sf_script_last.count; i++) {
		const struct sf_field *field = &sf_fields[sf_script_last.at[i]];
		u64 value = sf_field_load(field, record);

		if (!begin_column(out, style, SF_F_LAST << i, sf_record_has(record, field->needs)))
			continue;
		if (field->type == SF_TYPE_SIZE)
			put_page_size(out, value);
		else if (field->shape == SF_AS_HEX)
			sf_column_hex(out, value);
		else
			sf_column_decimal(out, value, SF_COLUMN_WIDE - 1, ' ');
	}
}

static void put_call(struct sf_out *out, u32 fields, const struct sf_frame *frame, u32 index)
{
	if (fields & SF_F_IP)
		sf_column_hex(out, frame->ip);
	sf_print_frame(out, frame, index,
		       (fields & SF_F_SYM ? SF_FRAME_SYM : 0) |
			       (fields & SF_F_SYMOFF ? SF_FRAME_OFFSET : 0) |
			       (fields & SF_F_DSO ? SF_FRAME_PATH : 0));
}

static void put_line(struct sf_out *out, u32 fields, const struct sf_frame *frame, u32 index)
{
	struct sf_inline call = sf_frame_call(frame, index);

	if (fields & SF_F_SRCLINE) {
		sf_out_str(out, "\n  ");
		sf_print_line(out, &call);
	}
}

static void make_alone(struct sf_out *out, const void *object, const void *context)
{
	const struct sf_frame *frame = object;
	const struct style *style = context;

	put_call(out, style->fields, frame, frame->nr_inlines);
}

static void make_stacked(struct sf_out *out, const void *object, const void *context)
{
	const struct sf_frame *frame = object;
	const struct style *style = context;
	bool inlines = style->inlines && style->fields & SF_F_SYM;

	for (u32 i = inlines ? 0 : frame->nr_inlines; i <= frame->nr_inlines; i++) {
		sf_out_char(out, '\t');
		put_call(out, style->fields, frame, i);
		put_line(out, style->fields, frame, inlines ? i : 0);
		sf_out_char(out, '\n');
	}
}

static void put_stack(const struct printer *printer, const struct style *style,
		      const struct sf_stack *stack)
{
	u32 depth = sf_min(stack->depth, printer->options->max_stack);

	for (u32 i = 0; i < depth; i++)
		sf_snippets_put(&style->places->stacked, printer->out, stack->frames[i]->id,
				make_stacked, stack->frames[i], style);
	if (stack->truncated || depth < stack->depth)
		sf_out_str(printer->out, "\t                 [truncated]\n");
}

static void put_stacks(const struct printer *printer, const struct style *style,
		       const struct sf_record *record)
{
	sf_out_char(printer->out, '\n');
	put_stack(printer, style, &record->stack);
	if (style->fields & SF_F_SYNTH && sf_record_has(record, SF_HAS_WAKER) &&
	    record->wait.waker.stack.depth) {
		sf_out_str(printer->out, "\twoken by:\n");
		put_stack(printer, style, &record->wait.waker.stack);
	}
}

static void put_place(struct sf_out *out, const struct style *style, const struct sf_frame *frame,
		      u64 ip)
{
	sf_out_char(out, ' ');
	if (frame)
		sf_snippets_put(&style->places->alone, out, frame->id, make_alone, frame, style);
	else
		put_call(out, style->fields, &(struct sf_frame){ .ip = ip }, 0);
}

static void put_places(struct sf_out *out, const struct style *style,
		       const struct sf_record *record)
{
	const struct sf_frame *frame = sf_record_has(record, SF_HAS_FRAME) ? record->frame : NULL;

	if (style->fields & SF_F_PLACE) {
		if (sf_record_has(record, SF_HAS_IP))
			put_place(out, style, frame, record->v.ip);
		else
			begin_column(out, style, SF_F_PLACE, false);
	}
	if (record->kind == SF_KIND_BRANCH && style->fields & SF_F_ADDR) {
		sf_out_str(out, " =>");
		if (style->fields & SF_F_IP)
			put_place(out, style, record->target, record->v.addr);
		else
			sf_column_hex(out, record->v.addr);
	}
	if (frame)
		put_line(out, style->fields, frame, 0);
}

/* The text of a kernel_stack has a line for each frame, which a stack below it would repeat. */
static void put_trace(struct sf_out *out, const struct sf_record *record, bool stacked)
{
	const char *text = record->trace.text, *end;

	if (!sf_record_has(record, SF_HAS_TEXT) || !record->trace.text_size) {
		sf_tracepoint_text(out, record->event->tracepoint, record->raw, record->raw_size);
		return;
	}
	end = stacked ? memchr(text, '\n', record->trace.text_size) : NULL;
	sf_out_text(out, text, end ? (size_t)(end - text) : record->trace.text_size);
}

/* trace-cmd prints a leaf's funcgraph_exit with its entry, but a filter may have dropped that. */
static bool was_printed(const struct sf_record *record)
{
	return sf_record_has(record, SF_HAS_TEXT) && !record->trace.text_size &&
	       !record->event->filter && !strcmp(record->event->name, "ftrace:funcgraph_exit");
}

static void put_record(struct printer *printer, const struct style *style,
		       const struct sf_record *record)
{
	struct sf_out *out = printer->out;
	const struct sf_event *event = record->event;
	u32 fields = style->fields;
	bool stacked = fields & SF_F_PLACE && printer->options->max_stack &&
		       sf_record_has(record, SF_HAS_STACK) && record->stack.depth;

	if (sf_unlikely(was_printed(record)))
		return;
	if (sf_unlikely(sf_record_has(record, SF_HAS_INSTANCE)) && fields & SF_F_EVENT) {
		sf_print_name(out, record->trace.instance);
		sf_out_str(out, ": ");
	}
	put_stamp(printer, style, &record->v, stacked);
	if (fields & SF_F_PERIOD)
		put_period(out, &record->v, style->asked & SF_F_PERIOD);
	if (fields & SF_F_EVENT)
		sf_snippets_put(&printer->names, out, event->index, make_name, style, NULL);
	if (fields & SF_F_FLAGS)
		put_flags(out, record->flags);
	if (fields & SF_F_TRACE && event->tracepoint && sf_record_has(record, SF_HAS_RAW))
		put_trace(out, record, stacked);
	if (fields & SF_F_SYNTH)
		put_synth(out, record);
	put_memory(out, style, record);
	if (fields & SF_F_IBS)
		sf_print_ibs(out, record, event->raw, printer->ibs_quirks);
	if (stacked)
		put_stacks(printer, style, record);
	else
		put_places(out, style, record);
	put_last_columns(out, style, record);
	sf_out_char(out, '\n');
}

/* Without the event's name, a gap would pass for a damaged line. */
static void put_gap(struct printer *printer, const struct style *style,
		    const struct sf_record *record)
{
	if (!(style->fields & SF_F_EVENT)) {
		printer->hidden_gaps++;
		return;
	}
	put_stamp(printer, style, &record->v, false);
	sf_snippets_put(&printer->names, printer->out, record->event->index, make_name, style,
			NULL);
	sf_out_str(printer->out, "gap:");
	sf_print_details(printer->out, record);
	sf_out_char(printer->out, '\n');
}

static struct places *places_for(struct printer *printer, u32 fields)
{
	struct places *places;

	fields &= SF_F_PLACE | SF_F_SYMOFF;
	sf_vec_for_each(old, &printer->places)
		if ((*old)->fields == fields)
			return *old;
	places = *sf_vec_add(&printer->places) = sf_new(struct places);
	places->fields = fields;
	return places;
}

/* Catches up with the session, to which a pipe may add events at any time. */
static void add_styles(struct printer *printer)
{
	const struct sf_script_options *options = printer->options;
	size_t width = 0;

	if (!sf_origin_has_ticks(&printer->session->origin))
		printer->decimals = options->nanoseconds ? 9 : 6;
	printer->ibs_quirks = sf_ibs_quirks(printer->session->origin.cpuid);
	sf_vec_for_each(event, &printer->session->events)
		if (sf_kind_is_data((*event)->kind))
			width = sf_max(width, strlen((*event)->name));
	while (printer->styles.count < printer->session->events.count) {
		const struct sf_event *event = printer->session->events.at[printer->styles.count];
		u32 fields = sf_script_fields_of(options->fields, event);

		*sf_vec_add(&printer->styles) = (struct style){
			.fields = fields,
			.asked = options->fields[sf_script_class_of(event)].added,
			.inlines = !options->no_inlines,
			.event = event,
			.name_width = (int)sf_min(width, MAX_NAME_WIDTH),
			.places = places_for(printer, fields),
		};
	}
}

static int take_record(struct sf_sink *sink, struct sf_record *record, struct sf_error *err)
{
	struct printer *printer = container_of(sink, struct printer, sink);
	const struct style *style;

	if (sf_unlikely(record->event->index >= printer->styles.count))
		add_styles(printer);
	style = &printer->styles.at[record->event->index];
	if (sf_kind_is_data(record->kind))
		put_record(printer, style, record);
	else if (record->kind == SF_KIND_GAP)
		put_gap(printer, style, record);
	return sf_script_check(printer->out, err);
}

static int finish(struct sf_sink *sink, struct sf_error *err)
{
	const struct printer *printer = container_of(sink, struct printer, sink);

	if (printer->hidden_gaps)
		sf_warn("records are missing at %llu places; add event to -F to see where",
			printer->hidden_gaps);
	return 0;
}

static void destroy(struct sf_sink *sink)
{
	struct printer *printer = container_of(sink, struct printer, sink);

	sf_vec_for_each(places, &printer->places) {
		sf_snippets_release(&(*places)->alone);
		sf_snippets_release(&(*places)->stacked);
		free(*places);
	}
	free(printer->places.at);
	free(printer->styles.at);
	sf_snippets_release(&printer->names);
	sf_stamps_release(&printer->stamps);
	free(printer);
}

static u64 lookups_for(const struct sf_script_options *options, const struct sf_event *event)
{
	u32 fields = sf_script_fields_of(options->fields, event);
	bool stacks = fields & SF_F_PLACE && options->max_stack && event->fields & SF_HAS_STACK;
	bool inlines = stacks && fields & SF_F_SYM && !options->no_inlines;

	return (fields & SF_F_COMM ? SF_HAS_COMM : 0) |
	       (fields & SF_F_PLACE & ~SF_F_IP ? SF_HAS_FRAME : 0) | (stacks ? SF_HAS_STACK : 0) |
	       (fields & SF_F_MAPPING ? SF_HAS_MAPPING : 0) |
	       (fields & SF_F_TRACE ? SF_HAS_TEXT : 0) |
	       (inlines || fields & SF_F_SRCLINE ? SF_HAS_SRCLINE : 0);
}

struct sf_sink *sf_script_text(const struct sf_session *session,
			       const struct sf_script_options *options)
{
	struct printer *printer = sf_new(struct printer);

	printer->sink = (struct sf_sink){ 0, take_record, finish, destroy };
	printer->session = session;
	printer->options = options;
	printer->out = options->out;
	sf_vec_for_each(event, &session->events)
		printer->sink.wants |= lookups_for(options, *event);
	if (!session->events.count)
		printer->sink.wants =
			lookups_for(options, &(struct sf_event){ .fields = SF_HAS_STACK });
	return &printer->sink;
}

// SPDX-License-Identifier: LGPL-2.1
/* Prints each record as one line of JSON. trace-cmd-sample-filter-script(1) lists the keys. */
#include "output/script/json.h"

#include "base/json.h"
#include "model/shape.h"
#include "model/tables.h"
#include "output/script/script.h"
#include "output/script/snippets.h"
#include "print/ibs.h"
#include "print/print.h"
#include "print/tracepoint.h"

struct printer {
	struct sf_sink sink;
	const struct sf_session *session;
	const struct sf_script_options *options;
	struct sf_out *out;
	struct sf_snippets events;
	struct sf_snippets alone;
	struct sf_snippets stacked;
};

/* A snippet carries on inside an object that has a member already. */
#define WITHIN(to) (&(struct sf_json){ .out = (to), .comma = true })

static sf_always_inline void put_name(struct sf_json *json, const char *key,
				      const struct sf_name *name)
{
	if (name)
		sf_json_text(json, key, name->text, name->len);
}

static void put_mem(struct sf_json *json, const struct sf_mem *mem)
{
	sf_json_begin(json, "mem", '{');
	SF_UNROLL
	for (int part = 0; part < SF_MEM_PARTS; part++)
		sf_json_word(json, sf_mem_part_name(part),
			     sf_mem_name(part, sf_mem_get(mem, part)));
	sf_json_end(json, '}');
}

static sf_always_inline void put_field(struct sf_json *json, const char *key,
				       const struct sf_field *field, const struct sf_record *record)
{
	struct sf_shaped value;

	if (!sf_field_shape(field, record, &value) ||
	    (field->sparse && !value.text && !value.number))
		return;
	if (value.text && field->shape >= SF_AS_FLAGS)
		sf_json_word(json, key, value.text);
	else if (value.text && sf_shape_is_text(field->shape))
		sf_json_text(json, key, value.text, value.len);
	else if (field->shape == SF_AS_HEX)
		sf_json_hex(json, key, value.number);
	else if (field->shape == SF_AS_BOOL)
		sf_json_bool(json, key, value.number);
	else if (field->shape == SF_AS_SIGNED)
		sf_json_s64(json, key, (s64)value.number);
	else
		sf_json_u64(json, key, value.number);
}

/*
 * For a constant @list, which leaves neither a loop nor a test of a shape. The first @skip bytes of
 * each key are left out.
 */
static sf_always_inline void put_unrolled(struct sf_json *json, const struct sf_field_list *list,
					  size_t skip, const struct sf_record *record)
{
	SF_UNROLL
	for (u32 i = 0; i < list->count; i++) {
		const struct sf_field *field = &sf_field_table[list->at[i]];

		put_field(json, (field->key ?: field->name) + skip, field, record);
		if (list->at[i] == FIELD_DATA_SRC && sf_record_has(record, field->needs))
			put_mem(json, &record->v.mem);
	}
}

/* The kinds that come by the million are unrolled. */
static sf_always_inline void put_own_fields(struct sf_json *json, const struct sf_record *record)
{
	const struct sf_field_list *list = &sf_kinds[record->kind].json;

	if (record->kind == SF_KIND_OFFCPU) {
		put_unrolled(json, &sf_kind_table[SF_KIND_OFFCPU].json, 0, record);
	} else if (record->kind == SF_KIND_EVT) {
		put_unrolled(json, &sf_kind_table[SF_KIND_EVT].json, 0, record);
	} else if (record->kind == SF_KIND_IFLAG) {
		put_unrolled(json, &sf_kind_table[SF_KIND_IFLAG].json, 0, record);
	} else {
		for (u32 i = 0; i < list->count; i++) {
			const struct sf_field *field = &sf_fields[list->at[i]];

			put_field(json, field->key ?: field->name, field, record);
		}
	}
}

static void put_line(struct sf_json *json, const struct sf_inline *call)
{
	put_name(json, "file", call->file);
	if (call->file)
		sf_json_u64(json, "line", call->line);
}

static void make_alone(struct sf_out *out, const void *object, const void *context)
{
	const struct sf_frame *frame = object;
	struct sf_inline innermost = sf_frame_call(frame, 0);
	struct sf_json *json = WITHIN(out);

	put_name(json, "sym", frame->sym);
	put_name(json, "label", frame->label);
	put_name(json, "dso", frame->dso);
	if (frame->sym)
		sf_json_u64(json, "offset", frame->offset);
	put_line(json, &innermost);
}

static void make_stacked(struct sf_out *out, const void *object, const void *context)
{
	const struct sf_script_options *options = context;
	const struct sf_frame *frame = object;
	struct sf_json json = { .out = out };

	for (u32 i = options->no_inlines ? frame->nr_inlines : 0; i <= frame->nr_inlines; i++) {
		struct sf_inline call = sf_frame_call(frame, i);

		sf_json_begin(&json, NULL, '{');
		sf_json_hex(&json, "ip", frame->ip);
		put_name(&json, "sym", call.sym);
		put_name(&json, "label", call.sym ? NULL : frame->label);
		put_name(&json, "dso", frame->dso);
		put_line(&json, &call);
		if (i < frame->nr_inlines)
			sf_json_bool(&json, "inlined", true);
		sf_json_end(&json, '}');
	}
}

static void put_stack(struct printer *printer, const struct sf_stack *stack)
{
	u32 depth = sf_min(stack->depth, printer->options->max_stack);
	struct sf_json *json = WITHIN(printer->out);

	if (!printer->options->max_stack)
		return;
	sf_json_begin(json, "stack", '[');
	for (u32 i = 0; i < depth; i++)
		sf_snippets_put(&printer->stacked, sf_json_value(json, NULL), stack->frames[i]->id,
				make_stacked, stack->frames[i], printer->options);
	sf_json_end(json, ']');
	if (stack->truncated || depth < stack->depth)
		sf_json_bool(json, "truncated", true);
}

static void make_event(struct sf_out *out, const void *object, const void *context)
{
	sf_json_str(WITHIN(out), "event", ((const struct sf_event *)object)->name);
}

static void put_power(struct sf_json *json, const struct sf_record *record)
{
	const struct sf_power_layout *layout = sf_power_layout(record->power.type);

	sf_json_begin(json, NULL, '{');
	for (size_t i = 0; layout && layout->fields[i].name; i++)
		sf_json_u64(json, layout->fields[i].name,
			    sf_power_value(&layout->fields[i], record->power.payload));
	sf_json_end(json, '}');
}

static bool has_tracepoint(const struct sf_record *record)
{
	return record->event->tracepoint && sf_record_has(record, SF_HAS_RAW);
}

void sf_json_fields(struct sf_out *out, const struct sf_record *record)
{
	if (record->kind == SF_KIND_POWER)
		put_power(&(struct sf_json){ .out = out }, record);
	else if (has_tracepoint(record))
		sf_tracepoint_json(out, record->event->tracepoint, record->raw, record->raw_size);
}

static void put_ibs(struct sf_json *json, const struct sf_ibs_item *items, size_t count)
{
	sf_json_begin(json, "ibs", '{');
	for (const struct sf_ibs_item *item = items; item < items + count; item++) {
		if (item->type == SF_IBS_WORD)
			sf_json_str(json, item->name, item->word);
		else if (item->type == SF_IBS_FLAG)
			sf_json_bool(json, item->name, item->value);
		else if (item->type == SF_IBS_NUMBER)
			sf_json_u64(json, item->name, item->value);
		else
			sf_json_hex(json, item->name, item->value);
	}
	sf_json_end(json, '}');
}

static void put_raw(const struct printer *printer, const struct sf_record *record)
{
	enum sf_raw_kind kind = record->event->raw;
	struct sf_ibs_sample ibs = { record->raw, record->raw_size, kind == SF_RAW_IBS_FETCH };
	struct sf_ibs_item items[SF_IBS_MAX_ITEMS];
	struct sf_out *out = printer->out;
	size_t count = 0;

	if (kind == SF_RAW_IBS_OP || ibs.fetch) {
		ibs.quirks = sf_ibs_quirks(printer->session->origin.cpuid);
		count = sf_ibs_decode(&ibs, items);
	}
	if (count) {
		put_ibs(WITHIN(out), items, count);
		return;
	}
	sf_out_char(sf_json_value(WITHIN(out), "raw"), '"');
	for (const u8 *byte = record->raw; count < record->raw_size; count++) {
		sf_out_hex(out, byte[count] >> 4);
		sf_out_hex(out, byte[count] & 15);
	}
	sf_out_char(out, '"');
}

static void put_branches(struct sf_json *json, const struct sf_record *record)
{
	sf_json_begin(json, "branches", '[');
	for (u32 i = 0; i < record->nr_branches; i++) {
		sf_json_begin(json, NULL, '{');
		sf_json_hex(json, "from", record->branches[i].from);
		sf_json_hex(json, "to", record->branches[i].to);
		sf_json_hex(json, "flags", record->branches[i].flags);
		sf_json_end(json, '}');
	}
	sf_json_end(json, ']');
}

static void put_waker(struct printer *printer, const struct sf_record *record)
{
	struct sf_json *json = WITHIN(printer->out);

	sf_json_begin(json, "waker", '{');
	put_unrolled(json, &sf_json_waker, strlen("waker_"), record);
	if (record->wait.waker.stack.depth)
		put_stack(printer, &record->wait.waker.stack);
	sf_json_end(json, '}');
}

static void put_evds(struct sf_json *json, const struct sf_record *record)
{
	char name[SF_EVD_NAME_SIZE];

	sf_json_begin(json, "evd", '[');
	for (u32 i = 0; i < record->evt.nr_evds; i++) {
		sf_json_begin(json, NULL, '{');
		sf_json_word(json, "type", sf_evd_name(record->evt.evds[i].type, name));
		sf_json_hex(json, "payload", record->evt.evds[i].payload);
		sf_json_end(json, '}');
	}
	sf_json_end(json, ']');
}

static void put_details(struct printer *printer, const struct sf_record *record)
{
	struct sf_json *json = WITHIN(printer->out);

	put_own_fields(json, record);
	if (sf_record_has(record, SF_HAS_PROBE))
		sf_print_args_json(json, "args", &record->v);
	put_unrolled(json, &sf_in_span, 0, record);
	if (record->kind == SF_KIND_OFFCPU && sf_record_has(record, SF_HAS_WAKER))
		put_waker(printer, record);
	else if (record->kind == SF_KIND_EVT)
		put_evds(json, record);
	if (sf_record_has(record, SF_HAS_TEXT))
		sf_json_text(json, "text", record->trace.text, record->trace.text_size);
	if (record->kind == SF_KIND_POWER || has_tracepoint(record))
		sf_json_fields(sf_json_value(json, "fields"), record);
	else if (sf_record_has(record, SF_HAS_RAW))
		put_raw(printer, record);
}

static void put_record(struct printer *printer, const struct sf_record *record)
{
	struct sf_out *out = printer->out;
	struct sf_json json = { .out = out };
	u64 has = record->v.has;

	sf_json_begin(&json, NULL, '{');
	sf_json_word(&json, "kind", sf_kind_name(record->kind));
	sf_snippets_put(&printer->events, out, record->event->index, make_event, record->event,
			NULL);
	put_unrolled(&json, &sf_json_task, 0, record);
	if (has & SF_HAS_FRAME && record->frame)
		sf_snippets_put(&printer->alone, out, record->frame->id, make_alone, record->frame,
				NULL);
	put_unrolled(WITHIN(out), &sf_json_values, 0, record);
	if (record->target) {
		put_name(&json, "addr_sym", record->target->sym);
		put_name(&json, "addr_dso", record->target->dso);
	}
	put_name(&json, "mapping", record->mapping);
	put_name(&json, "data_sym", record->data_sym);
	put_details(printer, record);
	if (has & SF_HAS_FLAGS)
		put_field(&json, "flags", &sf_field_table[FIELD_LETTERS], record);
	if (has & SF_HAS_BRANCHES)
		put_branches(WITHIN(out), record);
	if (has & SF_HAS_STACK)
		put_stack(printer, &record->stack);
	sf_out_str(out, "}\n");
}

static int take_record(struct sf_sink *sink, struct sf_record *record, struct sf_error *err)
{
	struct printer *printer = container_of(sink, struct printer, sink);

	if (sf_kind_is_data(record->kind) || record->kind == SF_KIND_GAP)
		put_record(printer, record);
	return sf_script_check(printer->out, err);
}

static void destroy(struct sf_sink *sink)
{
	struct printer *printer = container_of(sink, struct printer, sink);

	sf_snippets_release(&printer->events);
	sf_snippets_release(&printer->alone);
	sf_snippets_release(&printer->stacked);
	free(printer);
}

struct sf_sink *sf_script_json(const struct sf_session *session,
			       const struct sf_script_options *options)
{
	struct printer *printer = sf_new(struct printer);

	printer->sink = (struct sf_sink){
		.wants = SF_HAS_COMM | SF_HAS_TEXT | SF_HAS_PROCESS | SF_HAS_FRAME |
			 SF_HAS_MAPPING | (options->max_stack ? SF_HAS_STACK : 0) |
			 (options->no_inlines ? 0 : SF_HAS_SRCLINE),
		.record = take_record,
		.destroy = destroy,
	};
	printer->session = session;
	printer->options = options;
	printer->out = options->out;
	return &printer->sink;
}

// SPDX-License-Identifier: LGPL-2.1
#include "print/print.h"

#include <ctype.h>

#include "buckets.h"
#include "data-src.h"
#include "model/shape.h"
#include "model/tables.h"
#include "print/ibs.h"
#include "pt-names.h"

void sf_print_name(struct sf_out *out, const struct sf_name *name)
{
	if (name)
		sf_out_text(out, name->text, name->len);
	else
		sf_out_str(out, SF_UNKNOWN);
}

void sf_print_comm(struct sf_out *out, const char comm[SF_COMM_LEN])
{
	sf_out_text(out, comm, strnlen(comm, SF_COMM_LEN));
}

static void print_key(struct sf_out *out, const char *name)
{
	sf_out_char(out, ' ');
	sf_out_str(out, name);
	sf_out_char(out, '=');
}

static void print_word(struct sf_out *out, const char *name, const char *word)
{
	print_key(out, name);
	sf_out_str(out, word);
}

void sf_print_number(struct sf_out *out, const char *name, u64 value)
{
	print_key(out, name);
	sf_out_u64(out, value);
}

void sf_print_hex(struct sf_out *out, const char *name, u64 value)
{
	print_word(out, name, "0x");
	sf_out_hex(out, value);
}

void sf_print_fields(struct sf_out *out, const struct sf_field_list *list,
		     const struct sf_record *record)
{
	for (u32 i = 0; i < list->count; i++) {
		const struct sf_field *field = &sf_fields[list->at[i]];
		struct sf_shaped value;

		if (!sf_field_shape(field, record, &value))
			continue;
		print_word(out, field->name, field->shape == SF_AS_HEX ? "0x" : "");
		if (value.text)
			sf_out_text(out, value.text, value.len);
		else if (field->shape == SF_AS_HEX)
			sf_out_hex(out, value.number);
		else if (field->shape == SF_AS_SIGNED)
			sf_out_s64(out, (s64)value.number);
		else
			sf_out_u64(out, value.number);
	}
}

/* Exact, and in a form that the filter takes. */
static void print_duration(struct sf_out *out, const char *name, u64 time)
{
	sf_out_printf(out, " %s=%llu.%06llums", name, time / NSEC_PER_MSEC, time % NSEC_PER_MSEC);
}

void sf_print_mem(struct sf_out *out, const struct sf_mem *mem)
{
	for (int part = 0; part < SF_MEM_PARTS; part++) {
		if (!sf_mem_get(mem, part))
			continue;
		sf_out_str(out, " mem_");
		sf_out_str(out, sf_mem_part_name(part));
		sf_out_char(out, '=');
		sf_out_str(out, sf_mem_name(part, sf_mem_get(mem, part)));
	}
}

void sf_print_ibs(struct sf_out *out, const struct sf_record *record, enum sf_raw_kind kind,
		  u8 quirks)
{
	struct sf_ibs_sample sample = { record->raw, record->raw_size, kind == SF_RAW_IBS_FETCH,
					quirks };
	char text[SF_IBS_MAX_TEXT];
	size_t len;

	if (!sf_record_has(record, SF_HAS_RAW) || (kind != SF_RAW_IBS_OP && !sample.fetch))
		return;
	len = sf_ibs_text(&sample, text);
	if (len) {
		sf_out_str(out, " ibs: ");
		sf_out_bytes(out, text, len);
	}
}

void sf_print_branches(struct sf_out *out, const struct sf_record *record)
{
	for (u32 i = 0; i < record->nr_branches; i++) {
		const struct sf_branch *branch = &record->branches[i];
		char marks[] = "/-/-/-/";

		if (branch->flags & (SF_BRANCH_MISPREDICTED | SF_BRANCH_PREDICTED))
			marks[1] = branch->flags & SF_BRANCH_PREDICTED ? 'P' : 'M';
		if (branch->flags & SF_BRANCH_IN_TX)
			marks[3] = 'X';
		if (branch->flags & SF_BRANCH_ABORT)
			marks[5] = 'A';
		sf_out_str(out, " 0x");
		sf_out_hex(out, branch->from);
		sf_out_str(out, "/0x");
		sf_out_hex(out, branch->to);
		sf_out_str(out, marks);
		sf_out_u64(out, SF_BRANCH_CYCLES(branch->flags));
	}
}

static void print_wait(struct sf_out *out, const struct sf_record *record)
{
	const struct sf_wait *wait = &record->wait;

	if (sf_record_has(record, SF_HAS_DURATION))
		print_duration(out, "duration", record->v.duration);
	if (sf_record_has(record, SF_HAS_RUNNABLE))
		print_duration(out, "runnable", record->v.runnable);
	if (sf_record_has(record, SF_HAS_STATE) && isalpha(record->v.state & 0x7f))
		print_word(out, "state", (char[]){ record->v.state & 0x7f, '\0' });
	if (record->v.cut)
		print_word(out, "cut", sf_cut_name(record->v.cut));
	if (!sf_record_has(record, SF_HAS_WAKER))
		return;
	if (wait->waker.interrupt) {
		print_word(out, "waker", SF_INTERRUPT);
		return;
	}
	print_word(out, "waker", "");
	sf_print_comm(out, wait->waker.comm);
	sf_out_printf(out, ":%d", (int)wait->waker.tid);
}

static void print_evt(struct sf_out *out, const struct sf_record *record)
{
	const struct sf_values *v = &record->v;
	const char *vector = sf_cfe_vector_name(v->evt_type, v->vector);
	char name[SF_EVD_NAME_SIZE];

	if (v->has & SF_HAS_EVT_TYPE)
		print_word(out, "evt_type", sf_cfe_name(v->evt_type));
	if (v->has & SF_HAS_VECTOR) {
		sf_print_number(out, "vector", v->vector);
		if (vector)
			sf_out_printf(out, " (%s)", vector);
	}
	for (u32 i = 0; i < record->evt.nr_evds; i++)
		sf_print_hex(out, sf_evd_name(record->evt.evds[i].type, name),
			     record->evt.evds[i].payload);
}

static void print_iflag(struct sf_out *out, const struct sf_record *record)
{
	if (sf_record_has(record, SF_HAS_IFLAG))
		print_word(out, "iflag",
			   record->v.iflag ? "1 (interrupts on)" : "0 (interrupts off)");
	sf_print_number(out, "via_branch", record->iflag.via_branch);
}

static void print_power(struct sf_out *out, const struct sf_record *record)
{
	const struct sf_power_layout *layout = sf_power_layout(record->power.type);

	for (size_t i = 0; layout && layout->fields[i].name; i++) {
		const struct sf_power_field *field = &layout->fields[i];

		(field->hex ? sf_print_hex : sf_print_number)(
			out, field->name, sf_power_value(field, record->power.payload));
	}
}

static void print_gap(struct sf_out *out, const struct sf_gap *gap)
{
	print_word(out, "reason", sf_gap_reason_name(gap->reason));
	if (gap->count)
		sf_print_number(out, "count", gap->count);
	if (gap->estimate)
		sf_out_str(out, " (an estimate)");
	if (gap->detail) {
		sf_out_str(out, ": ");
		sf_print_name(out, gap->detail);
	}
}

static void print_tally(struct sf_out *out, const struct sf_tally *tally)
{
	sf_print_number(out, "filtered", tally->filtered);
	if (tally->duration)
		print_duration(out, "duration", tally->duration);
}

static void print_histogram(struct sf_out *out, const struct sf_histogram *histogram)
{
	for (u32 i = 0; i < histogram->count; i++)
		sf_out_printf(out, " %lluns=%llu", sf_bucket_start(histogram->buckets[i].number),
			      histogram->buckets[i].count);
}

static void print_thread(struct sf_out *out, const struct sf_thread_time *thread)
{
	print_duration(out, "running", thread->running);
	print_duration(out, "runnable", thread->runnable);
	print_duration(out, "blocked", thread->blocked);
	sf_print_number(out, "waits", thread->waits);
}

void sf_print_details(struct sf_out *out, const struct sf_record *record)
{
	switch (record->kind) {
	case SF_KIND_OFFCPU:
	case SF_KIND_SPAN:
		print_wait(out, record);
		break;
	case SF_KIND_HISTOGRAM:
		print_histogram(out, &record->histogram);
		break;
	case SF_KIND_EVT:
		print_evt(out, record);
		break;
	case SF_KIND_IFLAG:
		print_iflag(out, record);
		break;
	case SF_KIND_POWER:
		print_power(out, record);
		break;
	case SF_KIND_GAP:
		print_gap(out, &record->gap);
		break;
	case SF_KIND_TALLY:
		print_tally(out, &record->tally);
		break;
	case SF_KIND_THREAD:
		print_thread(out, &record->thread);
		break;
	default:
		sf_print_fields(out, &sf_kinds[record->kind].json, record);
		break;
	}
	if (record->v.has & (SF_HAS_ARGS | SF_HAS_RETVAL))
		sf_print_fields(out, &sf_of_probe, record);
	if (sf_record_has(record, SF_HAS_SPAN)) {
		print_key(out, "span");
		sf_print_name(out, record->span);
		print_duration(out, "span_duration", record->span_duration);
	}
}

void sf_print_args_json(struct sf_json *json, const char *key, const struct sf_values *v)
{
	sf_json_begin(json, key, '[');
	for (int i = 0; (v->has & SF_HAS_ARGS) >= SF_HAS_ARG(i); i++) {
		if (v->has & SF_HAS_ARG(i))
			sf_json_s64(json, NULL, (s64)v->args[i]);
		else
			sf_out_str(sf_json_value(json, NULL), "null");
	}
	sf_json_end(json, ']');
}

// SPDX-License-Identifier: LGPL-2.1
/* Prints each record as one line of JSON. trace-cmd-sample-filter-script(1) lists the keys. */
#include "output/script/json.h"

#include "data-src.h"
#include "output/script/script.h"
#include "output/script/snippets.h"
#include "print/ibs.h"
#include "print/print.h"
#include "print/tracepoint.h"
#include "pt-names.h"

struct printer {
	struct sf_sink sink;
	const struct sf_session *session;
	const struct sf_script_options *options;
	struct sf_out *out;
	struct sf_snippets events;
	struct sf_snippets alone;
	struct sf_snippets stacked;
};

/* These are inline so that the length of each key is known when they are compiled. */
#define ALWAYS_INLINE static inline __attribute__((always_inline))

ALWAYS_INLINE void put_key(struct sf_out *out, const char *key)
{
	size_t len = strlen(key);
	char *to = sf_out_reserve(out, len + 4);

	to[0] = ',';
	to[1] = to[len + 2] = '"';
	to[len + 3] = ':';
	memcpy(to + 2, key, len); /* NOLINT(bugprone-not-null-terminated-result) */
	out->len += len + 4;
}

static void put_address(struct sf_out *out, u64 value)
{
	sf_out_str(out, "\"0x");
	sf_out_hex(out, value);
	sf_out_char(out, '"');
}

ALWAYS_INLINE void put_number(struct sf_out *out, const char *key, u64 value)
{
	put_key(out, key);
	sf_out_u64(out, value);
}

ALWAYS_INLINE void put_id(struct sf_out *out, const char *key, u32 id)
{
	put_key(out, key);
	sf_out_s64(out, (s32)id);
}

ALWAYS_INLINE void put_hex(struct sf_out *out, const char *key, u64 value)
{
	put_key(out, key);
	put_address(out, value);
}

ALWAYS_INLINE void put_bool(struct sf_out *out, const char *key, bool value)
{
	put_key(out, key);
	sf_out_str(out, value ? "true" : "false");
}

/* For a word of ours, which needs no escapes. */
ALWAYS_INLINE void put_word(struct sf_out *out, const char *key, const char *word)
{
	put_key(out, key);
	sf_out_char(out, '"');
	sf_out_str(out, word);
	sf_out_char(out, '"');
}

ALWAYS_INLINE void put_comm(struct sf_out *out, const char *key, const char comm[SF_COMM_LEN])
{
	put_key(out, key);
	sf_out_json(out, comm, strnlen(comm, SF_COMM_LEN));
}

ALWAYS_INLINE void put_name(struct sf_out *out, const char *key, const struct sf_name *name)
{
	if (name) {
		put_key(out, key);
		sf_out_json(out, name->text, name->len);
	}
}

static void put_line(struct sf_out *out, const struct sf_inline *call)
{
	put_name(out, "file", call->file);
	if (call->file)
		put_number(out, "line", call->line);
}

static void make_alone(struct sf_out *out, const void *object, const void *context)
{
	const struct sf_frame *frame = object;
	struct sf_inline innermost = sf_frame_call(frame, 0);

	put_name(out, "sym", frame->sym);
	put_name(out, "dso", frame->dso);
	if (frame->sym)
		put_number(out, "offset", frame->offset);
	put_line(out, &innermost);
}

static void make_stacked(struct sf_out *out, const void *object, const void *context)
{
	const struct sf_script_options *options = context;
	const struct sf_frame *frame = object;

	for (u32 i = options->no_inlines ? frame->nr_inlines : 0; i <= frame->nr_inlines; i++) {
		struct sf_inline call = sf_frame_call(frame, i);

		sf_out_str(out, "{\"ip\":");
		put_address(out, frame->ip);
		put_name(out, "sym", call.sym);
		put_name(out, "dso", frame->dso);
		put_line(out, &call);
		sf_out_str(out, i < frame->nr_inlines ? ",\"inlined\":true}," : "}");
	}
}

static void put_stack(struct printer *printer, const struct sf_stack *stack)
{
	u32 depth = sf_min(stack->depth, printer->options->max_stack);
	struct sf_out *out = printer->out;

	if (!printer->options->max_stack)
		return;
	sf_out_str(out, ",\"stack\":[");
	for (u32 i = 0; i < depth; i++) {
		if (i)
			sf_out_char(out, ',');
		sf_snippets_put(&printer->stacked, out, stack->frames[i]->id, make_stacked,
				stack->frames[i], printer->options);
	}
	sf_out_char(out, ']');
	if (stack->truncated || depth < stack->depth)
		put_bool(out, "truncated", true);
}

static void make_event(struct sf_out *out, const void *object, const void *context)
{
	put_key(out, "event");
	sf_out_json_str(out, ((const struct sf_event *)object)->name);
}

static void put_task(struct sf_out *out, const struct sf_values *v)
{
	if (v->has & SF_HAS_TIME)
		put_number(out, "time", v->time);
	if (v->has & SF_HAS_CPU)
		put_number(out, "cpu", v->cpu);
	if (v->has & SF_HAS_TID) {
		put_id(out, "pid", v->pid);
		put_id(out, "tid", v->tid);
	}
	if (v->has & SF_HAS_COMM)
		put_comm(out, "comm", v->comm);
	if (v->has & SF_HAS_PROCESS)
		put_comm(out, "process", v->process);
	if (v->has & SF_HAS_UID) {
		put_number(out, "uid", v->uid);
		put_number(out, "gid", v->gid);
	}
}

static void put_mem(struct sf_out *out, const struct sf_values *v)
{
	put_hex(out, "data_src", v->data_src);
	sf_out_str(out, ",\"mem\":{\"op\":\"");
	sf_out_str(out, sf_mem_name(SF_MEM_OP, v->mem.op));
	sf_out_char(out, '"');
	for (int part = SF_MEM_OP + 1; part < SF_MEM_PARTS; part++)
		put_word(out, sf_mem_part_name(part), sf_mem_name(part, sf_mem_get(&v->mem, part)));
	sf_out_char(out, '}');
}

static void put_values(struct sf_out *out, const struct sf_values *v)
{
	static const char *const modes[] = { "user", "kernel", "other" };

	if (v->has & SF_HAS_MODE)
		put_word(out, "mode", modes[v->mode]);
	if (v->has & SF_HAS_PERIOD)
		put_number(out, "period", v->period);
	if (v->has & SF_HAS_ADDR)
		put_hex(out, "addr", v->addr);
	if (v->has & SF_HAS_PHYS_ADDR)
		put_hex(out, "phys_addr", v->phys_addr);
	if (v->has & SF_HAS_WEIGHT)
		put_number(out, "weight", v->weight);
	if (v->has & SF_HAS_WEIGHTS) {
		put_number(out, "weight2", v->weight2);
		put_number(out, "weight3", v->weight3);
	}
	if (v->has & SF_HAS_DATA_SRC)
		put_mem(out, v);
	if (v->has & SF_HAS_CODE_PGSZ)
		put_number(out, "code_pgsz", v->code_pgsz);
	if (v->has & SF_HAS_DATA_PGSZ)
		put_number(out, "data_pgsz", v->data_pgsz);
	if (v->has & SF_HAS_TXN)
		put_hex(out, "txn", v->txn);
	if (v->has & SF_HAS_ID)
		put_number(out, "id", v->id);
	if (v->has & SF_HAS_CGROUP)
		put_number(out, "cgroup_id", v->cgroup);
}

static void put_power(struct sf_out *out, const struct sf_record *record)
{
	const struct sf_power_layout *layout = sf_power_layout(record->power.type);

	sf_out_char(out, '{');
	for (size_t i = 0; layout && layout->fields[i].name; i++)
		sf_out_printf(out, "%s\"%s\":%llu", i ? "," : "", layout->fields[i].name,
			      sf_power_value(&layout->fields[i], record->power.payload));
	sf_out_char(out, '}');
}

static bool has_tracepoint(const struct sf_record *record)
{
	return record->event->tracepoint && sf_record_has(record, SF_HAS_RAW);
}

void sf_json_fields(struct sf_out *out, const struct sf_record *record)
{
	if (record->kind == SF_KIND_POWER)
		put_power(out, record);
	else if (has_tracepoint(record))
		sf_tracepoint_json(out, record->event->tracepoint, record->raw, record->raw_size);
}

static void put_ibs(struct sf_out *out, const struct sf_ibs_item *items, size_t count)
{
	put_key(out, "ibs");
	for (size_t i = 0; i < count; i++) {
		sf_out_printf(out, "%c\"%s\":", i ? ',' : '{', items[i].name);
		if (items[i].type == SF_IBS_WORD)
			sf_out_json_str(out, items[i].word);
		else if (items[i].type == SF_IBS_FLAG)
			sf_out_str(out, items[i].value ? "true" : "false");
		else if (items[i].type == SF_IBS_NUMBER)
			sf_out_u64(out, items[i].value);
		else
			put_address(out, items[i].value);
	}
	sf_out_char(out, '}');
}

static void put_raw(const struct printer *printer, const struct sf_record *record)
{
	enum sf_raw_kind kind = record->event->raw;
	struct sf_ibs_sample ibs = { record->raw, record->raw_size, kind == SF_RAW_IBS_FETCH };
	struct sf_ibs_item items[SF_IBS_MAX_ITEMS];
	struct sf_out *out = printer->out;
	size_t count = 0;

	if (kind == SF_RAW_IBS_OP || ibs.fetch) {
		ibs.errata = sf_ibs_has_errata(printer->session->origin.cpuid);
		count = sf_ibs_decode(&ibs, items);
	}
	if (count) {
		put_ibs(out, items, count);
		return;
	}
	sf_out_str(out, ",\"raw\":\"");
	for (const u8 *byte = record->raw; count < record->raw_size; count++) {
		sf_out_hex(out, byte[count] >> 4);
		sf_out_hex(out, byte[count] & 15);
	}
	sf_out_char(out, '"');
}

static void put_branches(struct sf_out *out, const struct sf_record *record)
{
	sf_out_str(out, ",\"branches\":[");
	for (u32 i = 0; i < record->nr_branches; i++) {
		const struct sf_branch *branch = &record->branches[i];

		sf_out_str(out, i ? ",{\"from\":" : "{\"from\":");
		put_address(out, branch->from);
		put_hex(out, "to", branch->to);
		put_hex(out, "flags", branch->flags);
		sf_out_char(out, '}');
	}
	sf_out_char(out, ']');
}

static void put_wait(struct printer *printer, const struct sf_record *record)
{
	const struct sf_wait *wait = &record->wait;
	const struct sf_values *v = &record->v;
	struct sf_out *out = printer->out;

	if (sf_record_has(record, SF_HAS_TIME | SF_HAS_DURATION))
		put_number(out, "start", v->time - sf_min(v->time, v->duration));
	if (v->has & SF_HAS_DURATION)
		put_number(out, "duration", v->duration);
	if (v->has & SF_HAS_RUNNABLE)
		put_number(out, "runnable", v->runnable);
	if (v->has & SF_HAS_STATE) {
		put_key(out, "state");
		sf_out_json(out, (const char *)&v->state, 1);
	}
	if (wait->cut)
		put_word(out, "cut", sf_cut_name(wait->cut));
	if (!(v->has & SF_HAS_WAKER))
		return;
	sf_out_str(out, ",\"waker\":{\"pid\":");
	sf_out_s64(out, (s32)wait->waker.pid);
	put_id(out, "tid", wait->waker.tid);
	put_comm(out, "comm", wait->waker.comm);
	if (wait->waker.interrupt)
		put_bool(out, "interrupt", true);
	if (wait->waker.stack.depth)
		put_stack(printer, &wait->waker.stack);
	sf_out_char(out, '}');
}

static void put_evt(struct sf_out *out, const struct sf_record *record)
{
	const char *vector = sf_cfe_vector_name(record->v.evt_type, record->v.vector);
	char name[SF_EVD_NAME_SIZE];

	put_word(out, "type", sf_cfe_name(record->v.evt_type));
	/* Every such packet has the byte, though only some types use it. */
	put_number(out, "vector", record->v.vector);
	if (vector)
		put_word(out, "vector_name", vector);
	sf_out_str(out, ",\"evd\":[");
	for (u32 i = 0; i < record->evt.nr_evds; i++) {
		sf_out_str(out, i ? ",{\"type\":\"" : "{\"type\":\"");
		sf_out_str(out, sf_evd_name(record->evt.evds[i].type, name));
		sf_out_char(out, '"');
		put_hex(out, "payload", record->evt.evds[i].payload);
		sf_out_char(out, '}');
	}
	sf_out_char(out, ']');
}

static void put_gap(struct sf_out *out, const struct sf_gap *gap)
{
	put_word(out, "reason", sf_gap_reason_name(gap->reason));
	if (gap->count)
		put_number(out, "count", gap->count);
	if (gap->estimate)
		put_bool(out, "estimate", true);
	put_name(out, "detail", gap->detail);
}

static void put_details(struct printer *printer, const struct sf_record *record)
{
	struct sf_out *out = printer->out;

	if (record->kind == SF_KIND_OFFCPU) {
		put_wait(printer, record);
	} else if (record->kind == SF_KIND_EVT) {
		put_evt(out, record);
	} else if (record->kind == SF_KIND_IFLAG) {
		put_number(out, "iflag", record->v.iflag);
		put_bool(out, "via_branch", record->iflag.via_branch);
	} else if (record->kind == SF_KIND_PTWRITE) {
		put_hex(out, "payload", record->ptwrite.payload);
	} else if (record->kind == SF_KIND_POWER) {
		put_word(out, "type", sf_power_layout(record->power.type)->name);
		put_hex(out, "payload", record->power.payload);
	} else if (record->kind == SF_KIND_GAP) {
		put_gap(out, &record->gap);
	}
	if (record->kind == SF_KIND_POWER || has_tracepoint(record)) {
		put_key(out, "fields");
		sf_json_fields(out, record);
	} else if (sf_record_has(record, SF_HAS_RAW)) {
		put_raw(printer, record);
	}
}

static void put_record(struct printer *printer, const struct sf_record *record)
{
	struct sf_out *out = printer->out;
	char flags[SF_FLAGS_TEXT_SIZE];
	u64 has = record->v.has;

	sf_out_str(out, "{\"kind\":\"");
	sf_out_str(out, sf_kind_name(record->kind));
	sf_out_char(out, '"');
	sf_snippets_put(&printer->events, out, record->event->index, make_event, record->event,
			NULL);
	put_task(out, &record->v);
	put_name(out, "cgroup", record->cgroup_path);
	if (has & SF_HAS_IP)
		put_hex(out, "ip", record->v.ip);
	if (has & SF_HAS_FRAME && record->frame)
		sf_snippets_put(&printer->alone, out, record->frame->id, make_alone, record->frame,
				NULL);
	put_values(out, &record->v);
	if (record->target) {
		put_name(out, "addr_sym", record->target->sym);
		put_name(out, "addr_dso", record->target->dso);
	}
	put_name(out, "mapping", record->mapping);
	put_name(out, "data_sym", record->data_sym);
	put_details(printer, record);
	if (has & SF_HAS_FLAGS) {
		sf_flags_letters(record->flags, flags);
		put_word(out, "flags", flags);
	}
	if (has & SF_HAS_BRANCHES)
		put_branches(out, record);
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
		.wants = SF_HAS_COMM | SF_HAS_PROCESS | SF_HAS_FRAME | SF_HAS_MAPPING |
			 (options->max_stack ? SF_HAS_STACK : 0) |
			 (options->no_inlines ? 0 : SF_HAS_SRCLINE),
		.record = take_record,
		.destroy = destroy,
	};
	printer->session = session;
	printer->options = options;
	printer->out = options->out;
	return &printer->sink;
}

// SPDX-License-Identifier: LGPL-2.1
/* The libtraceevent plugin, which prints our events in trace-cmd report and KernelShark. */
#include "files/tracedat/decode.h"
#include "model/tables.h"
#include "print/print.h"
#include "print/tracepoint.h"
#include "pt-names.h"

#define EXPORTED __attribute__((visibility("default")))

#define FRAME_PARTS (SF_FRAME_SYM | SF_FRAME_OFFSET | SF_FRAME_LINE | SF_FRAME_FILE)

EXPORTED int TEP_PLUGIN_LOADER(struct tep_handle *tep);
EXPORTED void TEP_PLUGIN_UNLOADER(struct tep_handle *tep);

/* What has been read of one file's dictionary. */
struct formatter {
	struct formatter *next;
	struct tep_handle *tep;
	struct sf_session session;
	struct sf_dat_decoder decoder;
	struct sf_out out;
};

/*
 * A program may have several files open, and the unloader is told only which. This needs no lock,
 * since libtraceevent itself can open only one file at a time.
 */
static struct formatter *formatters;

static const char *word_of(struct sf_dat_decoder *decoder, u32 entry)
{
	struct tep_handle *tep = container_of(decoder, struct formatter, decoder)->tep;
	u64 address = SF_DAT_BASE + entry;

	return tep_find_function_address(tep, address) == address ?
		       tep_find_function(tep, address) :
		       NULL;
}

static void print_frame(struct sf_out *out, const struct sf_frame *frame)
{
	if (frame)
		sf_print_frame(out, frame, frame->nr_inlines, FRAME_PARTS);
}

/* In the form of ftrace's own stack traces. */
static void print_stack(struct sf_out *out, const struct sf_stack *stack)
{
	for (u32 i = 0; i < stack->depth; i++) {
		const struct sf_frame *frame = stack->frames[i];

		for (u32 call = 0; call <= frame->nr_inlines; call++) {
			sf_out_str(out, "\n=>");
			sf_print_frame(out, frame, call, FRAME_PARTS);
		}
		if (!frame->sym)
			sf_print_hex(out, "ip", frame->ip);
	}
	if (stack->truncated)
		sf_out_str(out, "\n=> [truncated]");
}

static void print_values(struct sf_out *out, const struct sf_record *record)
{
	const struct sf_values *v = &record->v;

	sf_print_fields(out, &sf_formatter_values, record);
	if (v->has & SF_HAS_WEIGHTS && (v->weight2 || v->weight3)) {
		sf_print_number(out, "weight2", v->weight2);
		sf_print_number(out, "weight3", v->weight3);
	}
	if (v->has & SF_HAS_DATA_SRC && sf_mem_is_known(&v->mem)) {
		sf_print_hex(out, "data_src", v->data_src);
		sf_print_mem(out, &v->mem);
	}
}

static void print_named(struct sf_out *out, const char *key, const struct sf_name *name)
{
	if (name) {
		sf_out_printf(out, " %s=", key);
		sf_print_name(out, name);
	}
}

static void print_raw(struct formatter *formatter, const struct sf_record *record)
{
	const struct sf_dat_decoder *decoder = &formatter->decoder;
	struct tep_event *tracepoint;

	sf_print_ibs(&formatter->out, record, decoder->raw_kind, decoder->ibs_quirks);
	if (!sf_record_has(record, SF_HAS_RAW) || decoder->raw_kind != SF_RAW_TRACEPOINT ||
	    record->raw_size < SF_DAT_COMMON_SIZE)
		return;
	tracepoint =
		tep_find_event(formatter->tep, (int)sf_dat_load(record->raw, 2, decoder->swap));
	/* One of our own would bring libtraceevent back here. */
	if (tracepoint && strcmp(tracepoint->system, SF_DAT_SYSTEM) != 0) {
		sf_out_str(&formatter->out, ": ");
		sf_tracepoint_text(&formatter->out, tracepoint, record->raw, record->raw_size);
	}
}

/* trace-cmd knows one name for each thread: its last, escaped if need be. */
static void print_old_comm(struct formatter *formatter, const struct sf_record *record)
{
	const char *shown = tep_data_comm_from_pid(formatter->tep, (int)record->v.tid);

	if (sf_record_has(record, SF_HAS_TID | SF_HAS_COMM) && record->v.tid &&
	    !strstr(shown, "\\x") && strncmp(shown, record->v.comm, SF_COMM_LEN) != 0) {
		sf_out_str(&formatter->out, " comm=");
		sf_print_comm(&formatter->out, record->v.comm);
	}
}

static void print_record(struct formatter *formatter, const struct sf_record *record)
{
	struct sf_out *out = &formatter->out;
	char flags[SF_FLAGS_TEXT_SIZE];

	/* trace-cmd has just printed the kind. */
	if (strcmp(record->event->name, sf_kind_name(record->kind)) != 0)
		sf_out_text(out, record->event->name, strlen(record->event->name));
	sf_print_details(out, record);
	print_frame(out, record->frame);
	if (record->kind == SF_KIND_BRANCH && record->target) {
		sf_out_str(out, " =>");
		print_frame(out, record->target);
	}
	print_values(out, record);
	if (record->kind == SF_KIND_SAMPLE && sf_record_has(record, SF_HAS_PERIOD))
		sf_print_number(out, "period", record->v.period);
	if (record->kind == SF_KIND_SAMPLE) {
		print_named(out, "mapping", record->mapping);
		print_named(out, "data_sym", record->data_sym);
	}
	print_named(out, "cgroup", record->cgroup_path);
	if (sf_flags_letters(record->flags, flags))
		sf_out_printf(out, " flags=%s", flags);
	print_old_comm(formatter, record);
	sf_print_branches(out, record);
	print_raw(formatter, record);
	print_stack(out, &record->stack);
	if (sf_record_has(record, SF_HAS_WAKER) && record->wait.waker.stack.depth) {
		sf_out_str(out, "\nwoken by:");
		print_stack(out, &record->wait.waker.stack);
	}
}

/* Returns 1 to have the event's print format used instead. */
static int handle_event(struct trace_seq *seq, struct tep_record *raw, struct tep_event *event,
			void *context)
{
	struct formatter *formatter = context;
	struct sf_dat_decoder *decoder = &formatter->decoder;
	struct sf_record record;

	if (raw->size < SF_DAT_HEAD_SIZE)
		return 1;
	decoder->swap = sf_dat_swaps(tep_is_file_bigendian(event->tep));
	/* The list of events is out of a plugin's reach, and the name is all that it needs. */
	sf_dat_decoder_add_event(decoder,
				 sf_dat_load((u8 *)raw->data + SF_DAT_EVENT, 8, decoder->swap),
				 SF_KIND_SAMPLE);
	if (sf_dat_decode(decoder, raw->data, raw->size, raw->ts, raw->cpu, &record))
		return 1;
	formatter->out.len = 0;
	print_record(formatter, &record);
	sf_out_char(&formatter->out, '\0');
	trace_seq_puts(seq, formatter->out.data + (formatter->out.data[0] == ' '));
	return 0;
}

int TEP_PLUGIN_LOADER(struct tep_handle *tep)
{
	struct formatter *formatter = calloc(1, sizeof(*formatter));

	if (!formatter)
		return -1;
	formatter->tep = tep;
	formatter->decoder.session = &formatter->session;
	formatter->decoder.word = word_of;
	sf_out_init(&formatter->out, SF_OUT_MEMORY);
	for (int kind = 0; kind < SF_KINDS; kind++)
		tep_register_event_handler(tep, -1, SF_DAT_SYSTEM, sf_kind_name(kind), handle_event,
					   formatter);
	formatter->next = formatters;
	formatters = formatter;
	return 0;
}

static struct formatter *take_formatter(const struct tep_handle *tep)
{
	struct formatter **link = &formatters, *formatter;

	while (*link && (*link)->tep != tep)
		link = &(*link)->next;
	formatter = *link;
	if (formatter)
		*link = formatter->next;
	return formatter;
}

void TEP_PLUGIN_UNLOADER(struct tep_handle *tep)
{
	struct formatter *formatter = take_formatter(tep);

	if (!formatter)
		return;
	for (int kind = 0; kind < SF_KINDS; kind++)
		tep_unregister_event_handler(tep, -1, SF_DAT_SYSTEM, sf_kind_name(kind),
					     handle_event, formatter);
	sf_dat_decoder_release(&formatter->decoder);
	sf_session_release(&formatter->session);
	sf_out_release(&formatter->out);
	free(formatter);
}

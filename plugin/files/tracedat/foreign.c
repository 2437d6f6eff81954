// SPDX-License-Identifier: LGPL-2.1
#include "files/tracedat/foreign.h"

#include <event-parse.h>

#include "files/tracedat/foreign-stacks.h"
#include "files/tracedat/host.h"
#include "files/tracedat/schema.h"
#include "model/formats.h"
#include "print/tracepoint.h"

#define TYPES 0x10000

struct sf_dat_foreign {
	const struct sf_dat_file *file;
	struct sf_source *source; /* whose progress counts records */
	struct sf_session *session;
	struct sf_sink *sink;
	struct sf_event *losses; /* a ring buffer does not say whose events it lost */
	struct sf_map events;	 /* by type */
	struct sf_map comms;	 /* by tid */
	struct sf_dat_stacks stacks;
	u64 skipped;
	bool missed;
	bool damaged;
	u8 occurs[TYPES];
};

static u32 type_of(const struct sf_dat_foreign *foreign, const struct sf_dat_item *item)
{
	if (item->size < SF_DAT_COMMON_SIZE)
		return 0;
	return sf_dat_load(item->data + SF_DAT_COMMON_TYPE, 2, foreign->file->swap);
}

static int note_type(void *context, const struct sf_dat_item *item, struct sf_error *err)
{
	struct sf_dat_foreign *foreign = context;

	foreign->occurs[type_of(foreign, item)] = true;
	foreign->missed |= item->missed;
	foreign->source->total++;
	return 0;
}

static int add_event(struct sf_dat_foreign *foreign, const struct sf_dat_format *format,
		     struct sf_error *err)
{
	sf_cleanup(free) char *name = NULL;
	struct tep_event *tracepoint;
	struct sf_event *event;
	int ret = sf_session_add_format(foreign->session, format->system, format->text,
					strlen(format->text), &tracepoint, err);

	if (ret)
		return ret;
	name = sf_format("%s:%s", format->system, tracepoint->name);
	event = sf_session_add_event(foreign->session, name, SF_KIND_TRACE);
	event->fields = SF_HAS_TIME | SF_HAS_CPU | SF_HAS_TID | SF_HAS_COMM | SF_HAS_RAW;
	if (foreign->file->instances.count > 1)
		event->fields |= SF_HAS_INSTANCE;
	if (sf_tracepoint_callers(tracepoint)) {
		event->fields |= SF_HAS_IP | SF_HAS_FRAME | SF_HAS_STACK;
		if (!foreign->stacks.modules.count)
			sf_dat_stacks_load(&foreign->stacks, foreign->file->kallsyms);
	}
	event->raw = SF_RAW_TRACEPOINT;
	event->tracepoint = tracepoint;
	sf_map_add(&foreign->events, format->id, event);
	return 0;
}

/* The first name of a thread stands, as in libtraceevent. */
static void add_comm(struct sf_dat_foreign *foreign, u32 tid, const char *name, size_t len)
{
	if (len && !sf_map_get(&foreign->comms, tid))
		sf_map_add(&foreign->comms, tid,
			   memcpy(sf_alloc(SF_COMM_LEN, 1), name, sf_min(len, SF_COMM_LEN - 1)));
}

static void add_comms(struct sf_dat_foreign *foreign, const char *line)
{
	for (const char *end; line && *line; line = end + !!*end) {
		char *name;
		u32 tid = strtoul(line, &name, 10);

		end = strchrnul(line, '\n');
		if (*name == ' ' && name < end)
			add_comm(foreign, tid, name + 1, end - name - 1);
	}
}

static void learn_comm(struct sf_dat_foreign *foreign, const struct sf_record *record,
		       const char *tid_field, const char *comm_field)
{
	struct sf_field field;
	const char *name;
	size_t len;
	u64 tid;

	if (sf_field_lookup(record->event, tid_field, &field) ||
	    !sf_field_number(&field, record, &tid) || !tid || sf_map_get(&foreign->comms, tid) ||
	    sf_field_lookup(record->event, comm_field, &field))
		return;
	name = sf_field_chars(&field, record, &len);
	add_comm(foreign, tid, name, name ? len : 0);
}

/* The kernel's list of names is short. trace-cmd fills it up from the scheduler's events. */
static void learn_comms(struct sf_dat_foreign *foreign, const struct sf_record *record)
{
	const char *name = record->event->name;

	if (!strcmp(name, "sched:sched_switch")) {
		learn_comm(foreign, record, "args.prev_pid", "args.prev_comm");
		learn_comm(foreign, record, "args.next_pid", "args.next_comm");
	} else if (!strncmp(name, "sched:sched_wakeup", strlen("sched:sched_wakeup"))) {
		learn_comm(foreign, record, "args.pid", "args.comm");
	}
}

/* The option reads "SYSTEM HOSTNAME RELEASE MACHINE". */
static void describe_origin(const struct sf_dat_file *file, struct sf_session *session)
{
	struct sf_origin *origin = &session->origin;
	char **words[] = { &origin->hostname, &origin->kernel, &origin->arch };
	const char *word = file->uname ? strchr(file->uname, ' ') : NULL;

	for (size_t i = 0; word && i < ARRAY_SIZE(words); i++, word = strchr(word + 1, ' '))
		*words[i] = sf_strndup(word + 1, strcspn(word + 1, " "));
	origin->nr_cpus = sf_min(file->nr_cpus, SF_MAX_CPUS);
	if (file->clock)
		origin->clock =
			file->time_mult ? "tsc2nsec" : sf_session_str(session, file->clock)->text;
	if (file->uname)
		sf_dat_store(origin->id, sf_hash_bytes(file->uname, strlen(file->uname)), 8,
			     sf_dat_swaps(false));
}

int sf_dat_foreign_new(const struct sf_dat_file *file, struct sf_source *source,
		       struct sf_dat_foreign **result, struct sf_error *err)
{
	struct sf_dat_foreign *foreign = *result = sf_new(struct sf_dat_foreign);
	struct sf_session *session = &source->session;
	int ret = 0;

	foreign->file = file;
	foreign->source = source;
	foreign->session = foreign->stacks.session = session;
	describe_origin(file, session);
	add_comms(foreign, file->cmdlines);
	/* Such a file may describe every event of its kernel. Reading it reports any damage. */
	foreign->damaged =
		sf_dat_merge(file, note_type, foreign, &(u64){ 0 }, &(struct sf_error){ 0 });
	sf_vec_for_each(format, &file->formats)
		if (!ret && format->id && format->id < TYPES && foreign->occurs[format->id] &&
		    !sf_map_get(&foreign->events, format->id))
			ret = add_event(foreign, format, err);
	if (foreign->missed)
		foreign->losses = sf_session_add_event(session, "ftrace", SF_KIND_GAP);
	return ret;
}

void sf_dat_foreign_free(struct sf_dat_foreign *foreign)
{
	if (!foreign)
		return;
	sf_map_release(&foreign->events, NULL);
	sf_map_release(&foreign->comms, free);
	sf_dat_stacks_release(&foreign->stacks);
	free(foreign);
}

bool sf_dat_foreign_is_damaged(const struct sf_dat_foreign *foreign)
{
	return foreign->damaged;
}

static int pass_loss(struct sf_dat_foreign *foreign, const struct sf_dat_item *item,
		     struct sf_record record, struct sf_error *err)
{
	record.kind = SF_KIND_GAP;
	record.event = foreign->losses;
	record.gap = (struct sf_gap){ .reason = SF_GAP_LOST, .count = item->missed_count };
	return foreign->sink->record(foreign->sink, &record, err);
}

static void add_task(struct sf_dat_foreign *foreign, struct sf_record *record)
{
	struct sf_values *v = &record->v;
	const char *comm;

	v->has |= SF_HAS_TID;
	v->pid = v->tid =
		sf_dat_load((const u8 *)record->raw + SF_DAT_COMMON_PID, 4, foreign->file->swap);
	learn_comms(foreign, record);
	comm = sf_map_get(&foreign->comms, v->tid);
	if (comm || !v->tid) {
		memcpy(v->comm, comm ? comm : (char[SF_COMM_LEN]){ "swapper" }, SF_COMM_LEN);
		v->has |= SF_HAS_COMM;
	}
}

static int pass(void *context, const struct sf_dat_item *item, struct sf_error *err)
{
	struct sf_dat_foreign *foreign = context;
	struct sf_record record = {
		.kind = SF_KIND_TRACE,
		.event = sf_map_get(&foreign->events, type_of(foreign, item)),
		.v = { .has = SF_HAS_TIME | SF_HAS_CPU, .time = item->stamp, .cpu = item->cpu },
	};
	int ret = item->missed && foreign->losses ? pass_loss(foreign, item, record, err) : 0;

	foreign->source->done++;
	foreign->skipped += !record.event;
	if (ret || !record.event)
		return ret;
	record.v.has |= SF_HAS_RAW;
	record.raw = item->data;
	record.raw_size = item->size;
	add_task(foreign, &record);
	if (*item->instance) {
		record.v.has |= SF_HAS_INSTANCE;
		record.trace.instance = sf_session_str(foreign->session, item->instance);
	}
	if (item->text && foreign->sink->wants & SF_HAS_TEXT) {
		record.v.has |= SF_HAS_TEXT;
		record.trace.text = item->text;
		record.trace.text_size = item->text_size;
	}
	if (record.event->fields & SF_HAS_STACK)
		sf_dat_stacks_add(&foreign->stacks, &record, foreign->file->swap);
	return foreign->sink->record(foreign->sink, &record, err);
}

/* Without libtracecmd, the options that change the time are applied here. */
static int pass_stamped(void *context, const struct sf_dat_item *item, struct sf_error *err)
{
	const struct sf_dat_file *file = ((struct sf_dat_foreign *)context)->file;
	u64 high = item->stamp >> file->time_shift, low = item->stamp - (high << file->time_shift);
	struct sf_dat_item timed = *item;

	if (file->time_mult)
		timed.stamp = high * file->time_mult + (low * file->time_mult >> file->time_shift);
	timed.stamp += file->time_offset;
	return pass(context, &timed, err);
}

int sf_dat_foreign_read(struct sf_dat_foreign *foreign, struct sf_sink *sink, u64 *skipped,
			struct sf_error *err)
{
	const struct sf_source *source = foreign->source;
	bool with_text = sink->wants & SF_HAS_TEXT;
	int ret = -EPROTONOSUPPORT;

	foreign->sink = sink;
	if (!foreign->damaged)
		ret = sf_dat_host_read(foreign->file, with_text, pass, foreign, err);
	if (ret == -EPROTONOSUPPORT) {
		if (with_text)
			sf_note("libtracecmd cannot read this file, so its events are printed by their formats alone");
		ret = sf_dat_merge(foreign->file, pass_stamped, foreign, &(u64){ 0 }, err);
	}
	if (!ret && source->done < source->total)
		sf_warn("libtracecmd left out %llu of the file's %llu records",
			source->total - source->done, source->total);
	*skipped += foreign->skipped;
	return ret;
}

// SPDX-License-Identifier: LGPL-2.1
#include "files/tracedat/foreign.h"

#include <event-parse.h>

#include "files/tracedat/schema.h"
#include "model/formats.h"

#define TYPES 0x10000

struct sf_dat_foreign {
	const struct sf_dat_file *file;
	struct sf_session *session;
	struct sf_event *losses; /* a ring buffer does not say whose events it lost */
	struct sf_map events;	 /* by type */
	struct sf_map comms;	 /* by tid */
	bool missed;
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
	event->raw = SF_RAW_TRACEPOINT;
	event->tracepoint = tracepoint;
	sf_map_add(&foreign->events, format->id, event);
	return 0;
}

static void add_comms(struct sf_dat_foreign *foreign, const char *line)
{
	for (const char *end; line && *line; line = end + !!*end) {
		char *name, *comm;
		u32 tid = strtoul(line, &name, 10);

		end = strchrnul(line, '\n');
		if (*name != ' ' || name > end || sf_map_get(&foreign->comms, tid))
			continue;
		comm = sf_alloc(SF_COMM_LEN, 1);
		memcpy(comm, name + 1, sf_min(end - name - 1, SF_COMM_LEN - 1));
		sf_map_add(&foreign->comms, tid, comm);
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
	origin->clock = file->clock ? sf_session_str(session, file->clock)->text : NULL;
	if (file->uname)
		sf_dat_store(origin->id, sf_hash_bytes(file->uname, strlen(file->uname)), 8,
			     sf_dat_swaps(false));
}

int sf_dat_foreign_new(const struct sf_dat_file *file, struct sf_session *session,
		       struct sf_dat_foreign **result, struct sf_error *err)
{
	struct sf_dat_foreign *foreign = *result = sf_new(struct sf_dat_foreign);
	int ret = 0;

	foreign->file = file;
	foreign->session = session;
	describe_origin(file, session);
	add_comms(foreign, file->cmdlines);
	/* Such a file may describe every event of its kernel. Reading it reports any damage. */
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
	free(foreign);
}

static u64 time_of(const struct sf_dat_file *file, u64 stamp)
{
	u64 high = stamp >> file->time_shift, low = stamp - (high << file->time_shift);

	if (file->time_mult)
		stamp = high * file->time_mult + (low * file->time_mult >> file->time_shift);
	return stamp + file->time_offset;
}

static int pass_loss(struct sf_dat_foreign *foreign, const struct sf_dat_item *item,
		     struct sf_record record, struct sf_sink *sink, struct sf_error *err)
{
	record.kind = SF_KIND_GAP;
	record.event = foreign->losses;
	record.gap = (struct sf_gap){ .reason = SF_GAP_LOST, .count = item->missed_count };
	return sink->record(sink, &record, err);
}

int sf_dat_foreign_pass(struct sf_dat_foreign *foreign, const struct sf_dat_item *item,
			struct sf_sink *sink, struct sf_error *err)
{
	struct sf_record record = {
		.kind = SF_KIND_TRACE,
		.event = sf_map_get(&foreign->events, type_of(foreign, item)),
		.v.has = SF_HAS_TIME | SF_HAS_CPU,
		.v.time = time_of(foreign->file, item->stamp),
		.v.cpu = item->cpu,
	};
	int ret = item->missed && foreign->losses ? pass_loss(foreign, item, record, sink, err) : 0;
	const char *comm;

	if (ret || !record.event)
		return ret ? ret : SF_DAT_UNKNOWN;
	record.v.has |= SF_HAS_TID | SF_HAS_RAW;
	record.v.tid = sf_dat_load(item->data + SF_DAT_COMMON_PID, 4, foreign->file->swap);
	record.v.pid = record.v.tid;
	record.raw = item->data;
	record.raw_size = item->size;
	comm = sf_map_get(&foreign->comms, record.v.tid);
	if (comm || !record.v.tid) {
		memcpy(record.v.comm, comm ? comm : (char[SF_COMM_LEN]){ "swapper" }, SF_COMM_LEN);
		record.v.has |= SF_HAS_COMM;
	}
	return sink->record(sink, &record, err);
}

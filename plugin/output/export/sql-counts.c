// SPDX-License-Identifier: LGPL-2.1
/* The rows that describe a load as a whole. */
#include "output/export/sql-sink.h"

static struct event_load *load_of(struct sql_sink *sql, const struct sf_event *event)
{
	while (sf_unlikely(sql->events.count <= event->index)) {
		const char *name = sql->session->events.at[sql->events.count]->name;
		struct event_load *load = sf_vec_add(&sql->events);

		/* Byte by byte, so that machines of either byte order agree. */
		while (*name)
			load->name_hash = sf_hash_mix(load->name_hash, (u8)*name++);
	}
	return &sql->events.at[event->index];
}

/* The digest is a sum: a perf.data and its import may order records of equal time differently. */
void sf_sql_account(struct sql_sink *sql, const struct sf_record *record)
{
	size_t slot = sf_record_has(record, SF_HAS_CPU) ? record->v.cpu + 1 : 0;
	u64 time = sf_record_has(record, SF_HAS_TIME) ? record->v.time : 0;
	u64 tid = sf_record_has(record, SF_HAS_TID) ? record->v.tid : 0;
	struct event_load *load = load_of(sql, record->event);
	struct span *span;

	while (sf_unlikely(load->spans.count <= slot))
		sf_vec_add(&load->spans);
	span = &load->spans.at[slot];
	span->first = span->used ? sf_min(span->first, time) : time;
	span->last = sf_max(span->last, time);
	span->used = true;
	if (sf_kind_is_data(record->kind))
		sql->digest += sf_hash_mix(sf_hash_mix(load->name_hash, time), tid << 32 | slot);
}

static void put_counts(struct sf_sql_row *row, const struct sf_counts *counts)
{
	sf_sql_number(row, (s64)counts->kept);
	sf_sql_number(row, (s64)counts->filtered);
	sf_sql_number(row, (s64)counts->lost);
	sf_sql_number(row, (s64)counts->lost_estimated);
	sf_sql_number(row, (s64)counts->throttled);
	sf_sql_number(row, (s64)counts->filtered_duration);
}

static struct sf_counts counts_without_cpu(const struct sf_event *event)
{
	struct sf_counts rest = event->total;

	sf_vec_for_each(cpu, &event->cpus) {
		rest.kept -= cpu->kept;
		rest.filtered -= cpu->filtered;
		rest.lost -= cpu->lost;
		rest.lost_estimated -= cpu->lost_estimated;
		rest.throttled -= cpu->throttled;
		rest.filtered_duration -= cpu->filtered_duration;
	}
	return rest;
}

static void write_event(struct sql_sink *sql, const struct sf_event *event)
{
	const struct event_load *load = load_of(sql, event);
	struct sf_counts rest = counts_without_cpu(event);
	struct sf_sql_row *row = start_row(sql, id_of(sql, event->index));

	sf_sql_text(row, event->name);
	sf_sql_text(row, sf_kind_name(event->kind));
	sf_sql_text(row, event->unit);
	sf_sql_text(row, event->filter);
	put_counts(row, &event->total);
	sf_sql_nonzero(row, (s64)event->total.enabled);
	sf_sql_number_if(row, event->total.enabled, (s64)event->total.off_pmu);
	sf_sql_insert(row, SF_SQL_EVENTS);
	for (size_t slot = 0; slot < load->spans.count; slot++) {
		const struct span *span = &load->spans.at[slot];

		if (!span->used)
			continue;
		start_row(sql, id_of(sql, sql->records++));
		sf_sql_number(row, id_of(sql, event->index));
		sf_sql_number_if(row, slot, (s64)slot - 1);
		put_counts(row, slot ? &event->cpus.at[slot - 1] : &rest);
		sf_sql_number(row, (s64)span->first);
		sf_sql_number(row, (s64)span->last);
		sf_sql_insert(row, SF_SQL_COUNTS);
	}
}

static void write_recording(struct sql_sink *sql)
{
	const struct sf_origin *origin = &sql->session->origin;
	struct sf_sql_row *row = &sql->row;
	char id[2 * SF_ID_SHARED + 1];

	for (size_t i = 0; i < SF_ID_SHARED; i++)
		snprintf(id + 2 * i, sizeof(id) - 2 * i, "%02x", origin->id[i]);
	sf_sql_number(row, sql->recording);
	sf_sql_text(row, id);
	sf_sql_number(row, (s64)sql->digest);
	sf_sql_text(row, sql->path);
	sf_sql_text(row, origin->hostname);
	sf_sql_text(row, origin->kernel);
	sf_sql_text(row, origin->arch);
	sf_sql_text(row, origin->cpuid);
	sf_sql_text(row, origin->cmdline);
	sf_sql_text(row, origin->clock);
	sf_sql_nonzero(row, (s32)origin->nr_cpus);
	sf_sql_nonzero(row, (s64)origin->start);
	sf_sql_nonzero(row, (s64)origin->end);
	sf_sql_nonzero(row, (s64)origin->window);
	sf_sql_insert(row, SF_SQL_RECORDINGS);
}

void sf_sql_write_counts(struct sql_sink *sql)
{
	sf_vec_for_each(event, &sql->session->events)
		write_event(sql, *event);
	write_recording(sql);
}

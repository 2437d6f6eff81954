// SPDX-License-Identifier: LGPL-2.1
/* From the records of an open perf.data, through the queue that sorts them, to the sink. */
#include "files/perfdata/source.h"

#include <fcntl.h>

#define LAST_KERNEL_RECORD SF_PERF_CALLCHAIN_DEFERRED
/*
 * A record is meant to be at most one round late, but an interrupted writer can make it later. In a
 * file nobody waits for the output, so rounds are joined up to this size.
 */
#define MIN_FILE_ROUND (1024 * 1024UL)

int sf_perfdata_note_damage(struct sf_perfdata *data, int code, u64 offset, struct sf_error *cause)
{
	if (code == -EBADMSG)
		sf_perf_damage_note(&data->delivery.damage, offset, cause);
	if (code >= 0 || code == -EBADMSG)
		return 0;
	return sf_fail(cause, code, "%s: %s", data->name, cause->text);
}

int sf_perfdata_verdict(const struct sf_perfdata *data, struct sf_error *err)
{
	const struct sf_perf_damage *damage = &data->delivery.damage;

	if (data->header.unfinished)
		return sf_fail(
			err, -EBADMSG,
			"%s is damaged: perf did not finish it, and may have been killed; its records were read up to offset %llu",
			data->name, damage->found ? damage->offset : data->reader.offset);
	if (damage->found)
		return sf_fail(err, -EBADMSG, "%s is damaged: %s; what came before that was read",
			       data->name, damage->cause.text);
	return 0;
}

static inline bool has_time(const struct perf_event_attr *attr, u32 type)
{
	return (attr->sample_type & PERF_SAMPLE_TIME) &&
	       (type == PERF_RECORD_SAMPLE || attr->sample_id_all);
}

static inline int enqueue(struct sf_perfdata *data, struct sf_perf_queued *item,
			  struct sf_error *err)
{
	const struct sf_perf_record *record = &item->record;
	const struct sf_perf_event *event = sf_perf_event_of(&data->header, record);

	if (sf_unlikely(!event))
		return sf_fail(err, -EBADMSG, "the record at offset %llu belongs to no event",
			       sf_perf_record_offset(record));
	/* A record without a time keeps its place in the file. */
	if (has_time(&event->attr, record->type))
		data->last_time = sf_perf_time(&event->attr, record);
	data->latest_time = sf_max(data->latest_time, data->last_time);
	data->round_bytes += SF_PERF_RECORD_HEADER + record->body.size;
	item->time = data->last_time;
	item->tag = event->index;
	sf_perf_order_add(data->order, item);
	return 0;
}

static inline int take_in(struct sf_perfdata *data, struct sf_perf_queued *item,
			  struct sf_error *err)
{
	struct sf_perf_record copy;

	if (sf_unlikely(item->record.type == SF_PERF_CALLCHAIN_DEFERRED) &&
	    sf_perf_deferred_hold(&data->delivery, &item->record, err))
		return -EBADMSG;
	if (item->record.type <= LAST_KERNEL_RECORD)
		return enqueue(data, item, err);
	copy = item->record;
	if (copy.type == SF_PERF_AUXTRACE_INFO || copy.type == SF_PERF_AUXTRACE)
		return sf_perfdata_take_aux(data, &copy, err);
	return sf_perf_header_take(&data->header, &data->reader, &copy, err);
}

int sf_perfdata_step(struct sf_perfdata *data, struct sf_perf_queued *item, struct sf_error *err)
{
	u64 offset = data->reader.offset;
	int ret = sf_perf_reader_next(&data->reader, &item->record, err);

	if (ret > 0) {
		if (sf_unlikely(data->hashing))
			sf_perf_origin_hash(&data->source.session.origin, item->record.body.data,
					    item->record.body.size);
		ret = take_in(data, item, err);
		if (!ret)
			return 0;
	}
	data->ended = true;
	return sf_perfdata_note_damage(data, ret, offset, err);
}

static int drain(struct sf_perfdata *data, u64 limit, struct sf_error *err)
{
	const struct sf_perf_damage *damage = &data->delivery.damage;
	struct sf_perf_queued item;
	int ret;

	while ((ret = sf_perf_order_next(data->order, limit, &item, err)) > 0) {
		/* A bad sample shows only now, when records that lie behind it are in the queue. */
		if (sf_unlikely(damage->found) && !data->directory &&
		    sf_perf_record_offset(&item.record) > damage->offset)
			continue;
		ret = sf_perf_deliver(&data->delivery, &item, err);
		if (ret)
			return ret;
	}
	return ret;
}

/* At PERF_RECORD_FINISHED_ROUND, nothing older than the previous round is still to come. */
static int finish_round(struct sf_perfdata *data, struct sf_error *err)
{
	u64 limit = data->round_time;

	if (data->header.directory || (data->reader.seekable && data->round_bytes < MIN_FILE_ROUND))
		return 0;
	data->round_time = data->latest_time;
	data->round_bytes = 0;
	data->source.done = data->reader.offset;
	return drain(data, limit, err);
}

static int read_records(struct sf_perfdata *data, struct sf_error *err)
{
	const struct sf_perf_damage *damage = &data->delivery.damage;
	struct sf_perf_queued item;
	int ret = 0;

	while (!ret && !data->ended) {
		ret = sf_perfdata_step(data, &item, err);
		if (ret || data->ended || item.record.type != SF_PERF_FINISHED_ROUND)
			continue;
		ret = finish_round(data, err);
		data->ended =
			damage->found && damage->offset < data->reader.offset && !data->directory;
	}
	return ret;
}

/* Each thread of perf record --threads writes records alone to a file of its own. */
static int read_parts(struct sf_perfdata *data, struct sf_error *err)
{
	struct sf_perf_damage *damage = &data->delivery.damage;
	bool swap = data->reader.swap;

	for (unsigned int i = 0;; i++) {
		sf_cleanup(free) char *path = sf_format("%s/data.%u", data->directory, i);
		sf_cleanup(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
		struct sf_perf_damage earlier = *damage;
		int ret;

		if (fd < 0)
			return errno == ENOENT && i ? 0 :
						      sf_fail_errno(err, "cannot read %s", path);
		sf_perf_reader_release(&data->reader);
		sf_perf_reader_init(&data->reader, fd, 0);
		data->reader.swap = swap;
		data->ended = false;
		ret = read_records(data, err);
		if (ret)
			return ret;
		if (earlier.found)
			*damage = earlier;
		else if (damage->found)
			sf_error_set(&damage->cause, false, "in data.%u, %s", i,
				     damage->cause.text);
	}
}

int sf_perfdata_read(struct sf_source *source, struct sf_sink *sink, struct sf_error *err)
{
	struct sf_perfdata *data = container_of(source, struct sf_perfdata, source);
	int ret;

	data->delivery.sink = sink;
	ret = read_records(data, err);
	if (!ret && data->header.directory)
		ret = read_parts(data, err);
	if (!ret)
		ret = drain(data, ~0ULL, err);
	if (!ret)
		ret = sf_perf_deliver_rest(&data->delivery, err);
	if (ret)
		return ret;
	sf_perf_header_note_unknown(&data->header, data->name);
	return sf_perfdata_verdict(data, err);
}

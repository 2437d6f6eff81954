// SPDX-License-Identifier: LGPL-2.1
/* The AUX data of a perf.data, on its way to the Intel PT decoder. */
#include "files/perfdata/source.h"

#include "pt/pt.h"

#define AUXTRACE_INTEL_PT 1

static void warn_undecoded(const struct sf_perfdata *data, u32 type)
{
	static const char *const kinds[] = {
		[2] = "Intel BTS",	   [3] = "Arm CoreSight", [4] = "Arm SPE",
		[5] = "s390 CPU sampling", [6] = "HiSilicon PTT",
	};

	sf_warn("the %s data in %s is not decoded; turn it into samples with perf inject --itrace",
		type < ARRAY_SIZE(kinds) && kinds[type] ? kinds[type] : "AUX", data->name);
}

static int take_info(struct sf_perfdata *data, struct sf_cursor *body, struct sf_error *err)
{
	u32 type = sf_cursor_u32(body);

	if (type != AUXTRACE_INTEL_PT) {
		warn_undecoded(data, type);
		return 0;
	}
	if (data->aux_info)
		return 0;
	data->aux_info = memcpy(sf_alloc(body->size, 1), body->data, body->size);
	data->aux_info_size = body->size;
	data->aux_start = data->reader.offset;
	/* A buffer may be written long after the records of its time, so all are found first. */
	return data->reader.seekable ?
		       0 :
		       sf_perf_reader_make_seekable(&data->reader, &data->pipe_copy, err);
}

/* Of a buffer that the file ends in, @buffer has the part that is there. */
static int take_buffer(struct sf_perf_reader *reader, struct sf_cursor *body,
		       struct sf_pt_buffer *buffer, struct sf_error *err)
{
	u64 size = sf_cursor_u64(body);
	int ret;

	*buffer = (struct sf_pt_buffer){ .fd = reader->fd, .file_offset = reader->offset };
	buffer->stream_offset = sf_cursor_u64(body);
	buffer->reference = sf_cursor_u64(body);
	buffer->stream = sf_cursor_u32(body);
	buffer->tid = sf_cursor_u32(body);
	buffer->cpu = sf_cursor_u32(body);
	ret = sf_cursor_check(body, "the header of AUX data", err);
	if (ret)
		return ret;
	if (size > reader->end - reader->offset)
		return sf_fail(err, -EBADMSG,
			       "the AUX data at offset %llu runs past the data's end",
			       reader->offset);
	ret = sf_perf_reader_take(reader, NULL, size, err);
	buffer->size = reader->offset - buffer->file_offset;
	return ret;
}

int sf_perfdata_take_aux(struct sf_perfdata *data, struct sf_perf_record *record,
			 struct sf_error *err)
{
	struct sf_pt_buffer buffer;

	if (record->type == SF_PERF_AUXTRACE_INFO)
		return take_info(data, &record->body, err);
	return take_buffer(&data->reader, &record->body, &buffer, err);
}

static struct sf_cursor info_of(const struct sf_perfdata *data)
{
	return sf_cursor_over(data->aux_info, data->aux_info_size,
			      data->aux_start - data->aux_info_size, data->reader.swap);
}

const struct sf_perf_event *sf_perfdata_pt_event(const struct sf_perfdata *data)
{
	struct sf_cursor info = info_of(data);
	u64 pmu;

	if (!data->aux_info)
		return NULL;
	sf_cursor_u64(&info);
	pmu = sf_cursor_u64(&info);
	sf_vec_for_each(event, &data->header.events)
		if (!info.overrun && (*event)->attr.type == pmu)
			return *event;
	return NULL;
}

/* Steps over @record's payload, if it has one. *@buffer stays empty unless that is AUX data. */
static int take_payload(struct sf_perf_reader *reader, struct sf_perf_record *record,
			struct sf_pt_buffer *buffer, struct sf_error *err)
{
	u32 size;

	if (record->type == SF_PERF_AUXTRACE)
		return take_buffer(reader, &record->body, buffer, err);
	size = record->type == SF_PERF_TRACING_DATA ? sf_cursor_u32(&record->body) : 0;
	return size && !sf_perf_holds_tracing_data(record, size) ?
		       sf_perf_reader_take(reader, NULL, size, err) :
		       0;
}

static int visit_buffers(struct sf_perfdata *data, sf_perfdata_aux_fn *visit, void *context,
			 struct sf_error *err)
{
	struct sf_perf_reader reader;
	struct sf_error cause;
	int more = 1, ret = 0;

	sf_perf_reader_init(&reader, data->reader.fd, data->aux_start);
	reader.swap = data->reader.swap;
	reader.end = data->reader.end;
	while (!ret && more > 0) {
		struct sf_pt_buffer buffer = { 0 };
		struct sf_perf_record record;

		more = sf_perf_reader_next_plain(&reader, &record, &cause);
		if (more > 0)
			more = take_payload(&reader, &record, &buffer, &cause) ?: 1;
		if (buffer.size)
			ret = visit(context, &buffer, err);
	}
	if (!ret && sf_perfdata_note_damage(data, more, reader.offset, &cause))
		ret = sf_fail(err, more, "%s", cause.text);
	sf_perf_reader_release(&reader);
	return ret;
}

static int add_buffer(void *pt, const struct sf_pt_buffer *buffer, struct sf_error *err)
{
	sf_pt_add_buffer(pt, buffer);
	return 0;
}

int sf_perfdata_start_pt(struct sf_perfdata *data, const char *itrace, struct sf_error *err)
{
	const struct sf_perf_event *event = sf_perfdata_pt_event(data);
	struct sf_cursor info = info_of(data);
	int ret;

	if (!event && data->aux_info)
		sf_warn("the Intel PT data in %s belongs to no event, and is not decoded",
			data->name);
	if (!event)
		return 0;
	ret = sf_pt_new(&data->source, &event->attr, &info, itrace, &data->delivery.pt, err);
	return ret ? ret : visit_buffers(data, add_buffer, data->delivery.pt, err);
}

int sf_perfdata_visit_aux(struct sf_source *source, sf_perfdata_aux_fn *visit, void *context,
			  struct sf_error *err)
{
	struct sf_perfdata *data = container_of(source, struct sf_perfdata, source);
	int ret;

	if (source->read != sf_perfdata_read)
		return sf_fail(
			err, -EINVAL,
			"a trace.dat holds what was decoded, not packets; name a perf.data with -i");
	if (!data->aux_info)
		return sf_fail(err, -EINVAL, "%s holds no Intel PT data", data->name);
	ret = visit_buffers(data, visit, context, err);
	return ret ? ret : sf_perfdata_verdict(data, err);
}

// SPDX-License-Identifier: LGPL-2.1
#include "files/spool/aux-replay.h"

#include <sys/stat.h>

#include "base/file.h"
#include "pt/pt.h"

#define MAX_DESCRIPTION (1024 * 1024UL)

/* Returns a descriptor, or a negative errno; -ENOENT leaves @err alone. */
static int open_file(const struct sf_spool *spool, int cpu, struct sf_error *err)
{
	struct sf_journal file;

	return sf_spool_open_journal(spool, sf_spool_name(SF_AUX, cpu + 1).text, &file, err) ?:
		       file.fd;
}

static int start_decoder(struct sf_aux_replay *aux, struct sf_decoder *decoder, int fd,
			 struct sf_error *err)
{
	sf_cleanup(free) char *bytes = NULL;
	sf_cleanup(free) char *letters = NULL;
	struct sf_cursor cur, info;
	size_t len = 0;
	u64 event;
	int ret = sf_read_fd(fd, MAX_DESCRIPTION, &bytes, &len);

	if (ret)
		return sf_fail(err, ret, "cannot read the spool's description of Intel PT: %s",
			       strerror(-ret));
	cur = sf_cursor_over(bytes, len, 0, false);
	event = sf_cursor_u64(&cur);
	info = sf_cursor_slice(&cur, sizeof(struct sf_aux_description) - sizeof(event));
	if (sf_cursor_left(&cur))
		letters = sf_format("e,%s", sf_cursor_string(&cur));
	if (cur.overrun || event >= decoder->manifest.layouts.count)
		return sf_fail(err, -EINVAL, "the spool's description of Intel PT is damaged");
	decoder->manifest.decoded = &decoder->manifest.layouts.at[event];
	return sf_pt_new(decoder->source, &decoder->manifest.decoded->attr, &info, letters,
			 &aux->pt, err);
}

/* A killed recorder leaves part of a chunk at the end. */
static void add_chunks(struct sf_aux_replay *aux, int fd, u32 cpu)
{
	struct sf_aux_chunk chunk;
	struct stat st;

	if (fstat(fd, &st))
		return;
	for (u64 at = 0; at + sizeof(chunk) <= (u64)st.st_size &&
			 pread(fd, &chunk, sizeof(chunk), (off_t)at) == sizeof(chunk);
	     at += chunk.size) {
		at += sizeof(chunk);
		chunk.size = sf_min(chunk.size, st.st_size - at);
		sf_pt_add_buffer(aux->pt, &(struct sf_pt_buffer){ fd, at, chunk.size, chunk.offset,
								  chunk.tsc, cpu, -1, cpu });
	}
}

int sf_aux_replay_open(struct sf_aux_replay *aux, struct sf_decoder *decoder,
		       const struct sf_spool *spool, struct sf_error *err)
{
	sf_cleanup(close) int description = open_file(spool, SF_NO_CPU, err);
	int ret;

	if (description < 0)
		return description == -ENOENT ? 0 : description;
	ret = start_decoder(aux, decoder, description, err);
	for (u32 cpu = 0; !ret && cpu < decoder->source->session.origin.nr_cpus; cpu++) {
		int fd = open_file(spool, (int)cpu, err);

		if (fd >= 0)
			add_chunks(aux, *sf_vec_add(&aux->fds) = fd, cpu);
		else if (fd != -ENOENT)
			ret = fd;
	}
	return ret;
}

void sf_aux_replay_release(struct sf_aux_replay *aux)
{
	sf_pt_free(aux->pt);
	sf_vec_for_each(fd, &aux->fds)
		close(*fd);
	free(aux->fds.at);
}

int sf_aux_replay_up_to(struct sf_aux_replay *aux, const struct sf_decoder *decoder,
			const struct sf_feed *feed, const struct perf_event_header *record,
			u64 time, struct sf_sink *sink, struct sf_error *err)
{
	const struct perf_event_attr *attr;
	struct sf_perf_trailer trailer;
	struct sf_perf_record view;
	int ret = aux->pt ? sf_pt_run(aux->pt, time, sink, err) : 0;

	if (ret || !aux->pt || feed->source < 0)
		return ret;
	attr = &decoder->manifest.layouts.at[feed->source].attr;
	if (!attr->sample_id_all)
		return 0;
	view = sf_perf_view(record);
	trailer = sf_perf_trailer(attr, &view);
	sf_pt_side_band(aux->pt, &view, trailer.pid, trailer.tid, feed->cpu);
	return 0;
}

int sf_aux_replay_rest(struct sf_aux_replay *aux, struct sf_sink *sink, struct sf_error *err)
{
	return aux->pt ? sf_pt_run(aux->pt, ~0ULL, sink, err) : 0;
}

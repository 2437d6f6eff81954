// SPDX-License-Identifier: LGPL-2.1
#include "files/tracedat/chunks.h"

#include "base/thread.h"
#include "files/tracedat/schema.h"

/* On our records, 1.5 times as fast as level 1, for a seventh more bytes. */
#define ZSTD_LEVEL (-1)
#define QUEUE	   16
/* Waking a thread for every page would cost as much as it saves. */
#define WAKE_AT 4

struct job {
	struct sf_entry entry;
	struct sf_out bytes;
	struct sf_out packed;
	int result;
	bool ready;
};

struct sf_dat_chunks {
	struct sf_journal *journal;
	bool swap;
	ZSTD_CCtx *zstd; /* the caller's */
	SF_VEC(pthread_t) threads;

	pthread_mutex_t lock;
	pthread_cond_t has_work;
	pthread_cond_t has_room;
	struct job jobs[QUEUE];
	u64 added;
	u64 begun;
	u64 written;
	bool writing;
	bool closing;
	int error;
};

ZSTD_CCtx *sf_dat_zstd_new(void)
{
	ZSTD_CCtx *zstd = ZSTD_createCCtx();

	if (zstd) {
		ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, ZSTD_LEVEL);
		ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);
	}
	return zstd;
}

int sf_dat_compress(ZSTD_CCtx *zstd, const struct sf_out *bytes, bool swap, struct sf_out *out)
{
	size_t room = ZSTD_compressBound(bytes->len), size;
	char *to = sf_out_reserve(out, SF_DAT_SIZES + room);

	if (!zstd)
		return -ENOMEM;
	size = ZSTD_compress2(zstd, to + SF_DAT_SIZES, room, bytes->data, bytes->len);
	if (ZSTD_isError(size))
		return -ENOMEM;
	sf_dat_store(to, size, 4, swap);
	sf_dat_store(to + 4, bytes->len, 4, swap);
	out->len += SF_DAT_SIZES + size;
	return 0;
}

int sf_dat_decompress(const char *packed, size_t len, struct sf_out *to)
{
	return len < SF_DAT_SIZES ? -EBADMSG :
				    sf_unpack(packed + SF_DAT_SIZES, len - SF_DAT_SIZES, to);
}

struct sf_dat_chunks *sf_dat_chunks_new(struct sf_journal *journal, bool swap)
{
	struct sf_dat_chunks *chunks = sf_new(struct sf_dat_chunks);

	chunks->journal = journal;
	chunks->swap = swap;
	chunks->zstd = sf_dat_zstd_new();
	for (size_t i = 0; i < QUEUE; i++)
		chunks->jobs[i].bytes.fd = chunks->jobs[i].packed.fd = SF_OUT_MEMORY;
	pthread_mutex_init(&chunks->lock, NULL);
	pthread_cond_init(&chunks->has_work, NULL);
	pthread_cond_init(&chunks->has_room, NULL);
	return chunks;
}

void sf_dat_chunks_free(struct sf_dat_chunks *chunks)
{
	if (!chunks)
		return;
	pthread_mutex_lock(&chunks->lock);
	chunks->closing = true;
	pthread_cond_broadcast(&chunks->has_work);
	pthread_mutex_unlock(&chunks->lock);
	sf_vec_for_each(thread, &chunks->threads)
		pthread_join(*thread, NULL);
	for (size_t i = 0; i < QUEUE; i++) {
		sf_out_release(&chunks->jobs[i].bytes);
		sf_out_release(&chunks->jobs[i].packed);
	}
	free(chunks->threads.at);
	ZSTD_freeCCtx(chunks->zstd);
	pthread_mutex_destroy(&chunks->lock);
	pthread_cond_destroy(&chunks->has_work);
	pthread_cond_destroy(&chunks->has_room);
	free(chunks);
}

/* This and the next are called with the lock held, and drop it while they work. */
static void write_ready(struct sf_dat_chunks *chunks)
{
	while (!chunks->writing && chunks->jobs[chunks->written % QUEUE].ready) {
		struct job *job = &chunks->jobs[chunks->written % QUEUE];
		int ret = chunks->error ?: job->result;

		chunks->writing = true;
		pthread_mutex_unlock(&chunks->lock);
		if (!ret)
			ret = sf_journal_append(chunks->journal, job->entry, job->packed.data,
						job->packed.len);
		pthread_mutex_lock(&chunks->lock);
		sf_write_once(chunks->error, ret);
		chunks->writing = job->ready = false;
		chunks->written++;
		pthread_cond_signal(&chunks->has_room);
	}
}

static void do_next(struct sf_dat_chunks *chunks, ZSTD_CCtx *zstd)
{
	struct job *job = &chunks->jobs[chunks->begun++ % QUEUE];

	pthread_mutex_unlock(&chunks->lock);
	job->packed.len = 0;
	job->result = sf_dat_compress(zstd, &job->bytes, chunks->swap, &job->packed);
	pthread_mutex_lock(&chunks->lock);
	job->ready = true;
	write_ready(chunks);
}

static void *work(void *context)
{
	sf_cleanup(ZSTD_freeCCtx) ZSTD_CCtx *zstd = sf_dat_zstd_new();
	struct sf_dat_chunks *chunks = context;
	sf_guard(&chunks->lock);

	while (!chunks->closing) {
		if (chunks->begun < chunks->added)
			do_next(chunks, zstd);
		else
			pthread_cond_wait(&chunks->has_work, &chunks->lock);
	}
	return NULL;
}

/* The caller lends a hand, so this works without any thread too. */
static void wait_until_written(struct sf_dat_chunks *chunks, u64 count)
{
	while (chunks->written < count) {
		if (chunks->begun < chunks->added)
			do_next(chunks, chunks->zstd);
		else
			pthread_cond_wait(&chunks->has_room, &chunks->lock);
	}
}

static void add_thread(struct sf_dat_chunks *chunks)
{
	pthread_t thread;

	if (chunks->threads.count < sf_spare_cpus() && !sf_thread_start(&thread, work, chunks))
		*sf_vec_add(&chunks->threads) = thread;
}

void sf_dat_chunks_add(struct sf_dat_chunks *chunks, struct sf_entry entry, struct sf_out *bytes)
{
	struct job *job = &chunks->jobs[chunks->added % QUEUE];
	struct sf_out full = *bytes;
	sf_guard(&chunks->lock);

	if (chunks->added - chunks->written == QUEUE) {
		add_thread(chunks);
		wait_until_written(chunks, chunks->written + 1);
	}
	*bytes = job->bytes;
	bytes->len = 0;
	job->bytes = full;
	job->entry = entry;
	if (++chunks->added - chunks->begun >= WAKE_AT)
		pthread_cond_signal(&chunks->has_work);
}

int sf_dat_chunks_error(const struct sf_dat_chunks *chunks)
{
	return sf_read_once(chunks->error);
}

int sf_dat_chunks_sync(struct sf_dat_chunks *chunks)
{
	sf_guard(&chunks->lock);

	wait_until_written(chunks, chunks->added);
	return chunks->error;
}

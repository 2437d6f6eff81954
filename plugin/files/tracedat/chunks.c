// SPDX-License-Identifier: LGPL-2.1
#include "files/tracedat/chunks.h"

#include <pthread.h>
#include <signal.h>
#include <zstd.h>

#include "base/file.h"
#include "files/tracedat/schema.h"

/* On our records, 1.5 times as fast as level 1, for a seventh more bytes. */
#define ZSTD_LEVEL (-1)
#define SIZES	   8
#define QUEUE	   8

/* In the temporary file, each chunk is headed by where its CPU's next one is, so memory stays flat.
 */
struct chain {
	u32 count;
	u64 size;
	u64 first;
	u64 last;
};

struct job {
	u32 cpu;
	u8 *page;
};

struct sf_dat_chunks {
	const struct sf_location *beside;
	bool swap;

	/* Only the compressing thread uses these while it runs. */
	SF_VEC(struct chain) chains;
	ZSTD_CCtx *zstd;
	struct sf_out chunk;
	int fd;
	u64 size;

	bool threaded;
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct job jobs[QUEUE];
	u64 added;
	u64 done;
	bool closing;
	int error;
};

struct sf_dat_chunks *sf_dat_chunks_new(const struct sf_location *beside, bool swap)
{
	struct sf_dat_chunks *chunks = sf_new(struct sf_dat_chunks);

	chunks->beside = beside;
	chunks->swap = swap;
	chunks->fd = -1;
	sf_out_init(&chunks->chunk, SF_OUT_MEMORY);
	pthread_mutex_init(&chunks->lock, NULL);
	pthread_cond_init(&chunks->changed, NULL);
	return chunks;
}

void sf_dat_chunks_free(struct sf_dat_chunks *chunks)
{
	if (!chunks)
		return;
	sf_dat_chunks_close(chunks);
	for (size_t i = 0; i < QUEUE; i++)
		free(chunks->jobs[i].page);
	free(chunks->chains.at);
	ZSTD_freeCCtx(chunks->zstd);
	sf_out_release(&chunks->chunk);
	if (chunks->fd >= 0)
		close(chunks->fd);
	pthread_mutex_destroy(&chunks->lock);
	pthread_cond_destroy(&chunks->changed);
	free(chunks);
}

int sf_dat_chunks_compress(struct sf_dat_chunks *chunks, const void *bytes, size_t len,
			   struct sf_out *out)
{
	size_t room = ZSTD_compressBound(len), size;
	char *to = sf_out_reserve(out, SIZES + room);

	if (!chunks->zstd) {
		chunks->zstd = ZSTD_createCCtx();
		if (!chunks->zstd)
			return -ENOMEM;
		ZSTD_CCtx_setParameter(chunks->zstd, ZSTD_c_compressionLevel, ZSTD_LEVEL);
		ZSTD_CCtx_setParameter(chunks->zstd, ZSTD_c_checksumFlag, 1);
	}
	size = ZSTD_compress2(chunks->zstd, to + SIZES, room, bytes, len);
	if (ZSTD_isError(size))
		return -ENOMEM;
	sf_dat_store(to, size, 4, chunks->swap);
	sf_dat_store(to + 4, len, 4, chunks->swap);
	out->len += SIZES + size;
	return 0;
}

static int open_file(struct sf_dat_chunks *chunks)
{
	if (!chunks->beside)
		return sf_open_temporary(&chunks->fd, &(struct sf_error){ 0 });
	chunks->fd = sf_location_open_unnamed(chunks->beside);
	return sf_min(chunks->fd, 0);
}

static int store(struct sf_dat_chunks *chunks, const struct job *job)
{
	struct sf_out *chunk = &chunks->chunk;
	int ret = chunks->fd < 0 ? open_file(chunks) : 0;
	struct chain *chain;
	u64 at = chunks->size;

	chunk->len = 0;
	sf_out_bytes(chunk, &(u64){ 0 }, sizeof(u64));
	if (!ret)
		ret = sf_dat_chunks_compress(chunks, job->page, SF_DAT_PAGE_SIZE, chunk);
	if (!ret)
		ret = sf_write_all(chunks->fd, chunk->data, chunk->len);
	if (ret)
		return ret;
	while (chunks->chains.count <= job->cpu)
		sf_vec_add(&chunks->chains);
	chain = &chunks->chains.at[job->cpu];
	if (!chain->count++)
		chain->first = at;
	else if (pwrite(chunks->fd, &at, sizeof(at), (off_t)chain->last) < 0)
		return -errno;
	chain->last = at;
	chain->size += chunk->len - sizeof(u64);
	chunks->size += chunk->len;
	return 0;
}

static void *work(void *context)
{
	struct sf_dat_chunks *chunks = context;
	int ret = 0;

	pthread_mutex_lock(&chunks->lock);
	while (chunks->done < chunks->added || !chunks->closing) {
		if (chunks->done == chunks->added) {
			pthread_cond_wait(&chunks->changed, &chunks->lock);
			continue;
		}
		pthread_mutex_unlock(&chunks->lock);
		if (!ret)
			ret = store(chunks, &chunks->jobs[chunks->done % QUEUE]);
		pthread_mutex_lock(&chunks->lock);
		chunks->error = ret;
		chunks->done++;
		pthread_cond_signal(&chunks->changed);
	}
	pthread_mutex_unlock(&chunks->lock);
	return NULL;
}

static void start_thread(struct sf_dat_chunks *chunks)
{
	sigset_t all, before;

	/* The new thread blocks all signals, so that they reach the main thread. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	chunks->threaded = !pthread_create(&chunks->thread, NULL, work, chunks);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

int sf_dat_chunks_add(struct sf_dat_chunks *chunks, u32 cpu, u8 **page)
{
	struct job *job = &chunks->jobs[chunks->added % QUEUE], full = { cpu, *page };
	int ret;

	/* Pages are compressed in place until QUEUE have come, or if no thread can start. */
	if (!chunks->threaded && chunks->added == QUEUE)
		start_thread(chunks);
	if (!chunks->threaded) {
		chunks->done = ++chunks->added;
		return store(chunks, &full);
	}
	pthread_mutex_lock(&chunks->lock);
	while (chunks->added - chunks->done == QUEUE)
		pthread_cond_wait(&chunks->changed, &chunks->lock);
	*page = job->page;
	*job = full;
	/* Waking the thread for every page would cost as much as it saves. */
	if (++chunks->added - chunks->done >= QUEUE / 2)
		pthread_cond_signal(&chunks->changed);
	ret = chunks->error;
	pthread_mutex_unlock(&chunks->lock);
	return ret;
}

int sf_dat_chunks_close(struct sf_dat_chunks *chunks)
{
	if (chunks->threaded) {
		pthread_mutex_lock(&chunks->lock);
		chunks->closing = true;
		pthread_cond_signal(&chunks->changed);
		pthread_mutex_unlock(&chunks->lock);
		pthread_join(chunks->thread, NULL);
		chunks->threaded = false;
	}
	return chunks->error;
}

u64 sf_dat_chunks_size(const struct sf_dat_chunks *chunks, u32 cpu)
{
	u64 size = cpu < chunks->chains.count ? chunks->chains.at[cpu].size : 0;

	return size ? sizeof(u32) + size : 0;
}

static int read_back(const struct sf_dat_chunks *chunks, void *to, size_t len, u64 at)
{
	ssize_t got = pread(chunks->fd, to, len, (off_t)at);

	return got < 0 ? -errno : (size_t)got == len ? 0 : -EIO;
}

int sf_dat_chunks_copy(const struct sf_dat_chunks *chunks, u32 cpu, struct sf_out *out)
{
	const struct chain *chain;
	u64 at;

	if (!sf_dat_chunks_size(chunks, cpu))
		return 0;
	chain = &chunks->chains.at[cpu];
	sf_dat_store(sf_out_reserve(out, 4), chain->count, 4, chunks->swap);
	out->len += 4;
	at = chain->first;
	for (u32 i = 0; i < chain->count && !out->error; i++) {
		u8 head[sizeof(u64) + 4];
		int ret = read_back(chunks, head, sizeof(head), at);
		size_t len = ret ? 0 : SIZES + sf_dat_load(head + sizeof(u64), 4, chunks->swap);

		if (!ret)
			ret = read_back(chunks, sf_out_reserve(out, len), len, at + sizeof(u64));
		if (ret)
			return ret;
		out->len += len;
		at = sf_dat_load(head, sizeof(u64), false);
	}
	return out->error;
}

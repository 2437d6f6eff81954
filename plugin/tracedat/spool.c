// SPDX-License-Identifier: LGPL-2.1
#include "tracedat/spool.h"

#include <pthread.h>
#include <signal.h>
#include <zstd.h>

#include "core/file.h"
#include "tracedat/schema.h"

/* Half again as fast as level 1 on our records, for a seventh more bytes. */
#define ZSTD_LEVEL (-1)
#define SIZES	   8
#define QUEUE	   8

/* In the spool each chunk is headed by where its CPU's next one is, so memory stays flat. */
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

struct sf_dat_spool {
	const struct sf_location *beside;
	bool swap;

	/* The thread's, while it runs. */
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

struct sf_dat_spool *sf_dat_spool_new(const struct sf_location *beside, bool swap)
{
	struct sf_dat_spool *spool = sf_new(struct sf_dat_spool);

	spool->beside = beside;
	spool->swap = swap;
	spool->fd = -1;
	sf_out_init(&spool->chunk, SF_OUT_MEMORY);
	pthread_mutex_init(&spool->lock, NULL);
	pthread_cond_init(&spool->changed, NULL);
	return spool;
}

void sf_dat_spool_free(struct sf_dat_spool *spool)
{
	if (!spool)
		return;
	sf_dat_spool_close(spool);
	for (size_t i = 0; i < QUEUE; i++)
		free(spool->jobs[i].page);
	free(spool->chains.at);
	ZSTD_freeCCtx(spool->zstd);
	sf_out_release(&spool->chunk);
	if (spool->fd >= 0)
		close(spool->fd);
	pthread_mutex_destroy(&spool->lock);
	pthread_cond_destroy(&spool->changed);
	free(spool);
}

int sf_dat_spool_compress(struct sf_dat_spool *spool, const void *bytes, size_t len,
			  struct sf_out *out)
{
	size_t room = ZSTD_compressBound(len), size;
	char *to = sf_out_reserve(out, SIZES + room);

	if (!spool->zstd) {
		spool->zstd = ZSTD_createCCtx();
		if (!spool->zstd)
			return -ENOMEM;
		ZSTD_CCtx_setParameter(spool->zstd, ZSTD_c_compressionLevel, ZSTD_LEVEL);
		ZSTD_CCtx_setParameter(spool->zstd, ZSTD_c_checksumFlag, 1);
	}
	size = ZSTD_compress2(spool->zstd, to + SIZES, room, bytes, len);
	if (ZSTD_isError(size))
		return -ENOMEM;
	sf_dat_store(to, size, 4, spool->swap);
	sf_dat_store(to + 4, len, 4, spool->swap);
	out->len += SIZES + size;
	return 0;
}

static int open_file(struct sf_dat_spool *spool)
{
	if (!spool->beside)
		return sf_open_temporary(&spool->fd, &(struct sf_error){ 0 });
	spool->fd = sf_location_open_unnamed(spool->beside);
	return sf_min(spool->fd, 0);
}

static int store(struct sf_dat_spool *spool, const struct job *job)
{
	struct sf_out *chunk = &spool->chunk;
	int ret = spool->fd < 0 ? open_file(spool) : 0;
	struct chain *chain;
	u64 at = spool->size;

	chunk->len = 0;
	sf_out_bytes(chunk, &(u64){ 0 }, sizeof(u64));
	if (!ret)
		ret = sf_dat_spool_compress(spool, job->page, SF_DAT_PAGE_SIZE, chunk);
	if (!ret)
		ret = sf_write_all(spool->fd, chunk->data, chunk->len);
	if (ret)
		return ret;
	while (spool->chains.count <= job->cpu)
		sf_vec_add(&spool->chains);
	chain = &spool->chains.at[job->cpu];
	if (!chain->count++)
		chain->first = at;
	else if (pwrite(spool->fd, &at, sizeof(at), (off_t)chain->last) < 0)
		return -errno;
	chain->last = at;
	chain->size += chunk->len - sizeof(u64);
	spool->size += chunk->len;
	return 0;
}

static void *work(void *context)
{
	struct sf_dat_spool *spool = context;
	int ret = 0;

	pthread_mutex_lock(&spool->lock);
	while (spool->done < spool->added || !spool->closing) {
		if (spool->done == spool->added) {
			pthread_cond_wait(&spool->changed, &spool->lock);
			continue;
		}
		pthread_mutex_unlock(&spool->lock);
		if (!ret)
			ret = store(spool, &spool->jobs[spool->done % QUEUE]);
		pthread_mutex_lock(&spool->lock);
		spool->error = ret;
		spool->done++;
		pthread_cond_signal(&spool->changed);
	}
	pthread_mutex_unlock(&spool->lock);
	return NULL;
}

static void start_thread(struct sf_dat_spool *spool)
{
	sigset_t all, before;

	/* Signals are the verb's to take. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	spool->threaded = !pthread_create(&spool->thread, NULL, work, spool);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

int sf_dat_spool_add(struct sf_dat_spool *spool, u32 cpu, u8 **page)
{
	struct job *job = &spool->jobs[spool->added % QUEUE], full = { cpu, *page };
	int ret;

	/* A short recording does without the thread, and so does a process that can have none. */
	if (!spool->threaded && spool->added == QUEUE)
		start_thread(spool);
	if (!spool->threaded) {
		spool->done = ++spool->added;
		return store(spool, &full);
	}
	pthread_mutex_lock(&spool->lock);
	while (spool->added - spool->done == QUEUE)
		pthread_cond_wait(&spool->changed, &spool->lock);
	*page = job->page;
	*job = full;
	/* Waking it for every page would cost as much as it saves. */
	if (++spool->added - spool->done >= QUEUE / 2)
		pthread_cond_signal(&spool->changed);
	ret = spool->error;
	pthread_mutex_unlock(&spool->lock);
	return ret;
}

int sf_dat_spool_close(struct sf_dat_spool *spool)
{
	if (spool->threaded) {
		pthread_mutex_lock(&spool->lock);
		spool->closing = true;
		pthread_cond_signal(&spool->changed);
		pthread_mutex_unlock(&spool->lock);
		pthread_join(spool->thread, NULL);
		spool->threaded = false;
	}
	return spool->error;
}

u64 sf_dat_spool_size(const struct sf_dat_spool *spool, u32 cpu)
{
	u64 size = cpu < spool->chains.count ? spool->chains.at[cpu].size : 0;

	return size ? sizeof(u32) + size : 0;
}

static int read_back(const struct sf_dat_spool *spool, void *to, size_t len, u64 at)
{
	ssize_t got = pread(spool->fd, to, len, (off_t)at);

	return got < 0 ? -errno : (size_t)got == len ? 0 : -EIO;
}

int sf_dat_spool_copy(const struct sf_dat_spool *spool, u32 cpu, struct sf_out *out)
{
	const struct chain *chain;
	u64 at;

	if (!sf_dat_spool_size(spool, cpu))
		return 0;
	chain = &spool->chains.at[cpu];
	sf_dat_store(sf_out_reserve(out, 4), chain->count, 4, spool->swap);
	out->len += 4;
	at = chain->first;
	for (u32 i = 0; i < chain->count && !out->error; i++) {
		u8 head[sizeof(u64) + 4];
		int ret = read_back(spool, head, sizeof(head), at);
		size_t len = ret ? 0 : SIZES + sf_dat_load(head + sizeof(u64), 4, spool->swap);

		if (!ret)
			ret = read_back(spool, sf_out_reserve(out, len), len, at + sizeof(u64));
		if (ret)
			return ret;
		out->len += len;
		at = sf_dat_load(head, sizeof(u64), false);
	}
	return out->error;
}

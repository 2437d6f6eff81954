// SPDX-License-Identifier: LGPL-2.1
#include "files/spool/backlog.h"

#include <sys/statvfs.h>

#include "base/file.h"
#include "base/thread.h"

#define BLOCK_SIZE (240 * 1024UL)
/* Checkpoints free a block well before this, unless the worker is behind. */
#define SPILL_AGE  (600 * NSEC_PER_MSEC)
#define SPARE_TIME NSEC_PER_SEC
/* Blocks leave this much of the disk to the segments, which matter more. */
#define DISK_RESERVE (64 * 1024 * 1024ULL)

struct sf_stream {
	struct sf_backlog *backlog;
	int source;
	int cpu;
	int fd;	  /* of SF_SOURCE_AUX, from the first write on; else -1 */
	u64 size; /* likewise */
};

struct sf_backlog {
	const struct sf_spool *spool;
	bool deferred;

	/* The draining thread's. */
	SF_VEC(struct sf_stream *) streams;
	struct sf_block *open;
	struct sf_piece *last_piece;
	u64 pieces; /* so far */
	u64 next_number;
	u64 watermark;
	u64 total;
	pthread_t spiller;
	bool has_spiller;

	pthread_mutex_t lock;
	pthread_cond_t has_block;
	pthread_cond_t spill_changed;
	/* One list, in which any of the later pointers is NULL if there is no such block. */
	struct sf_block *oldest;
	struct sf_block *newest;
	struct sf_block *untaken;
	struct sf_block *unspilled;
	struct sf_block
		*spare;	 /* a list for reuse, since fresh memory costs a fault for each page */
	u64 spare_until; /* those that are still there then are not needed */
	u64 released;	 /* the blocks before this number are needless */
	u64 spilled;	 /* and none from this one on has a file */
	u64 waiting;
	bool spilling; /* a thread is writing unspilled */
	bool closed;
	bool stopping;
	int error;
};

struct sf_backlog *sf_backlog_new(const struct sf_spool *spool, bool deferred)
{
	struct sf_backlog *backlog = sf_new(struct sf_backlog);

	backlog->spool = spool;
	backlog->deferred = deferred;
	backlog->open = sf_block_new(BLOCK_SIZE);
	pthread_mutex_init(&backlog->lock, NULL);
	pthread_cond_init(&backlog->has_block, NULL);
	pthread_cond_init(&backlog->spill_changed, NULL);
	return backlog;
}

static void free_blocks(struct sf_block *block)
{
	while (block) {
		struct sf_block *next = block->next;

		free(block);
		block = next;
	}
}

void sf_backlog_free(struct sf_backlog *backlog)
{
	if (!backlog)
		return;
	pthread_mutex_lock(&backlog->lock);
	backlog->stopping = true;
	pthread_cond_broadcast(&backlog->spill_changed);
	pthread_mutex_unlock(&backlog->lock);
	if (backlog->has_spiller)
		pthread_join(backlog->spiller, NULL);
	sf_vec_for_each(stream, &backlog->streams) {
		close_on_exit(&(*stream)->fd);
		free(*stream);
	}
	free(backlog->streams.at);
	free(backlog->open);
	free_blocks(backlog->oldest);
	free_blocks(backlog->spare);
	pthread_mutex_destroy(&backlog->lock);
	pthread_cond_destroy(&backlog->has_block);
	pthread_cond_destroy(&backlog->spill_changed);
	free(backlog);
}

struct sf_stream *sf_backlog_add_stream(struct sf_backlog *backlog, int source, int cpu)
{
	struct sf_stream *stream = *sf_vec_add(&backlog->streams) = sf_new(struct sf_stream);

	*stream = (struct sf_stream){ backlog, source, cpu, .fd = -1 };
	return stream;
}

static size_t footprint(const struct sf_block *block)
{
	return sizeof(*block) + block->room;
}

static struct sf_block *fresh_block(struct sf_backlog *backlog)
{
	struct sf_block *block;

	pthread_mutex_lock(&backlog->lock);
	block = backlog->spare;
	if (block) {
		backlog->spare = block->next;
		*block = (struct sf_block){ .room = block->room };
	}
	pthread_mutex_unlock(&backlog->lock);
	return block ?: sf_block_new(BLOCK_SIZE);
}

/* A block with little in it is copied, so that a quiet recording takes little memory. */
static struct sf_block *take_open(struct sf_backlog *backlog)
{
	struct sf_block *open = backlog->open, *block = open;

	if (open->len < BLOCK_SIZE / 2) {
		block = sf_block_new(open->len);
		block->len = open->len;
		memcpy(block->pieces, open->pieces, open->len);
		open->len = 0;
	} else {
		backlog->open = fresh_block(backlog);
	}
	backlog->last_piece = NULL;
	block->number = backlog->next_number++;
	block->watermark = backlog->watermark;
	block->closed = sf_now();
	return block;
}

static void pass_on(struct sf_backlog *backlog, bool last)
{
	struct sf_block *block = take_open(backlog);
	sf_guard(&backlog->lock);

	*(backlog->oldest ? &backlog->newest->next : &backlog->oldest) = block;
	backlog->newest = block;
	backlog->untaken = backlog->untaken ?: block;
	backlog->unspilled = backlog->unspilled ?: block;
	sf_write_once(backlog->waiting, backlog->waiting + footprint(block));
	backlog->closed = last;
	pthread_cond_signal(&backlog->has_block);
}

static bool has_room(const struct sf_backlog *backlog, size_t len)
{
	return backlog->open->len + sizeof(struct sf_piece) + len <= BLOCK_SIZE;
}

static bool is_of(const struct sf_piece *piece, const struct sf_stream *stream)
{
	return piece && piece->source == stream->source && piece->cpu == stream->cpu;
}

u64 sf_stream_piece(const struct sf_stream *stream, size_t len)
{
	const struct sf_backlog *backlog = stream->backlog;

	return has_room(backlog, len) && is_of(backlog->last_piece, stream) ? backlog->pieces : 0;
}

void *sf_stream_reserve(struct sf_stream *stream, size_t len)
{
	struct sf_backlog *backlog = stream->backlog;
	struct sf_piece *piece;
	char *end;

	if (!has_room(backlog, len))
		pass_on(backlog, false);
	piece = backlog->last_piece;
	end = (char *)backlog->open->pieces + backlog->open->len;
	if (!is_of(piece, stream)) {
		backlog->pieces++;
		piece = backlog->last_piece = (struct sf_piece *)end;
		*piece = (struct sf_piece){ stream->source, stream->cpu };
		backlog->open->len += sizeof(*piece);
		end += sizeof(*piece);
	}
	piece->len += len;
	backlog->open->len += len;
	backlog->total += len;
	return end;
}

/* 9p pins the pages that it writes from, which recent kernels refuse for a perf ring. */
static int write_from_ring(const struct sf_stream *stream, const void *bytes, size_t len)
{
	sf_cleanup(free) void *copy = NULL;
	int ret = sf_write_all(stream->fd, bytes, len);

	if (ret != -EFAULT || lseek(stream->fd, (off_t)stream->size, SEEK_SET) < 0)
		return ret;
	copy = sf_alloc(len, 1);
	return sf_write_all(stream->fd, memcpy(copy, bytes, len), len);
}

static void write_aux(struct sf_stream *stream, const void *bytes, size_t len)
{
	struct sf_backlog *backlog = stream->backlog;
	int ret;

	if (sf_backlog_error(backlog))
		return;
	if (stream->fd < 0)
		stream->fd = sf_spool_create_file(backlog->spool,
						  sf_spool_name(SF_AUX, stream->cpu + 1).text);
	ret = stream->fd < 0 ? stream->fd : write_from_ring(stream, bytes, len);
	if (ret)
		sf_write_once(backlog->error, ret);
	backlog->total += len;
	stream->size += len;
}

void sf_stream_write(struct sf_stream *stream, const void *records, size_t len)
{
	if (len && stream->source == SF_SOURCE_AUX)
		write_aux(stream, records, len);
	else if (len)
		memcpy(sf_stream_reserve(stream, len), records, len);
}

void sf_stream_note(struct sf_stream *stream, struct sf_note note, const void *body,
		    size_t body_len, const void *tail, size_t tail_len)
{
	char *to;

	note.header.size = sf_round_up(sizeof(note) + body_len + tail_len, sizeof(u64));
	to = sf_stream_reserve(stream, note.header.size);
	memset(to + note.header.size - sizeof(u64), 0, sizeof(u64));
	to = mempcpy(to, &note, sizeof(note));
	if (body_len)
		to = mempcpy(to, body, body_len);
	if (tail_len)
		memcpy(to, tail, tail_len);
}

void sf_backlog_advance(struct sf_backlog *backlog, u64 watermark)
{
	backlog->watermark = sf_max(backlog->watermark, watermark);
	if (backlog->open->len || !backlog->deferred)
		pass_on(backlog, false);
}

void sf_backlog_close(struct sf_backlog *backlog)
{
	backlog->watermark = UINT64_MAX;
	pass_on(backlog, true);
	/* NFS reports a failed write as late as this. */
	sf_vec_for_each(stream, &backlog->streams) {
		if ((*stream)->fd >= 0 && close((*stream)->fd))
			sf_write_once(backlog->error, -errno);
		(*stream)->fd = -1;
	}
}

/* From here on, the static functions are called with the lock held, and may drop it meanwhile. */

static void collect(struct sf_backlog *backlog)
{
	struct sf_block *block;

	while ((block = backlog->oldest) && block->number < backlog->released &&
	       !(backlog->spilling && block == backlog->unspilled)) {
		bool has_file = block->number < backlog->spilled && !backlog->deferred;
		u64 number = block->number;

		backlog->oldest = block->next;
		if (backlog->unspilled == block)
			backlog->unspilled = block->next;
		if (block->room == BLOCK_SIZE) {
			block->next = backlog->spare;
			backlog->spare = sf_take(block);
		}
		pthread_mutex_unlock(&backlog->lock);
		free(block);
		if (has_file)
			unlinkat(backlog->spool->dir, sf_spool_name(SF_BLOCK, number).text, 0);
		pthread_mutex_lock(&backlog->lock);
	}
}

static struct sf_block *take_next(struct sf_backlog *backlog)
{
	struct sf_block *block = backlog->untaken;

	backlog->untaken = block->next;
	sf_write_once(backlog->waiting, backlog->waiting - footprint(block));
	return block;
}

static bool has_room_to_spare(const struct sf_spool *spool)
{
	struct statvfs disk;

	return fstatvfs(spool->dir, &disk) || (u64)disk.f_bavail * disk.f_frsize > DISK_RESERVE;
}

static int spill_next(struct sf_backlog *backlog, bool needed)
{
	struct sf_block *block = backlog->unspilled;
	int ret;

	backlog->spilling = true;
	pthread_mutex_unlock(&backlog->lock);
	ret = needed || has_room_to_spare(backlog->spool) ? sf_block_write(block, backlog->spool) :
							    -ENOSPC;
	pthread_mutex_lock(&backlog->lock);
	backlog->spilling = false;
	pthread_cond_broadcast(&backlog->spill_changed);
	if (!ret) {
		backlog->unspilled = block->next;
		backlog->spilled = block->number + 1;
	}
	if (backlog->deferred && ret)
		sf_write_once(backlog->error, ret);
	else if (backlog->deferred)
		backlog->released = take_next(backlog)->number + 1;
	collect(backlog);
	return ret;
}

static bool should_spill(const struct sf_backlog *backlog)
{
	return backlog->unspilled && !backlog->spilling &&
	       (backlog->deferred || sf_now() - backlog->unspilled->closed > SPILL_AGE);
}

static void *spill(void *context)
{
	struct sf_backlog *backlog = context;
	sf_guard(&backlog->lock);

	while (!backlog->stopping)
		if ((!should_spill(backlog) || spill_next(backlog, backlog->deferred)) &&
		    !backlog->stopping)
			pthread_cond_wait(&backlog->spill_changed, &backlog->lock);
	return NULL;
}

void sf_backlog_tick(struct sf_backlog *backlog)
{
	sf_guard(&backlog->lock);

	if (!backlog->spool || !should_spill(backlog))
		return;
	if (!backlog->has_spiller)
		backlog->has_spiller = !sf_thread_start(&backlog->spiller, spill, backlog);
	pthread_cond_broadcast(&backlog->spill_changed);
}

int sf_backlog_save(struct sf_backlog *backlog)
{
	sf_guard(&backlog->lock);
	int ret = 0;

	while (!ret && backlog->unspilled) {
		if (backlog->spilling)
			pthread_cond_wait(&backlog->spill_changed, &backlog->lock);
		else
			ret = spill_next(backlog, true);
	}
	return ret;
}

u64 sf_backlog_total(const struct sf_backlog *backlog)
{
	return backlog->total;
}

u64 sf_backlog_waiting(const struct sf_backlog *backlog)
{
	return sf_read_once(backlog->waiting);
}

int sf_backlog_error(const struct sf_backlog *backlog)
{
	return sf_read_once(backlog->error);
}

const struct sf_block *sf_backlog_take(struct sf_backlog *backlog)
{
	sf_guard(&backlog->lock);

	while (!backlog->untaken && !backlog->closed)
		pthread_cond_wait(&backlog->has_block, &backlog->lock);
	return backlog->untaken ? take_next(backlog) : NULL;
}

void sf_backlog_release(struct sf_backlog *backlog, u64 number)
{
	struct sf_block *unused = NULL;

	pthread_mutex_lock(&backlog->lock);
	if (sf_now() >= backlog->spare_until) {
		backlog->spare_until = sf_now() + SPARE_TIME;
		unused = sf_take(backlog->spare);
	}
	backlog->released = number;
	collect(backlog);
	pthread_mutex_unlock(&backlog->lock);
	free_blocks(unused);
}

// SPDX-License-Identifier: LGPL-2.1
#include "files/spool/copy.h"

#include <linux/perf_event.h>

/* The place in the copy of each register in perf's mask. A spool never changes machine. */
#ifdef __aarch64__
#define REGS_MASK 0x1ffffffffULL
#define PLACE(i)  (i)
#define SP	  SF_ARM64_SP
#else
#define REGS_MASK 0xff01ffULL
#define PLACE(i)  x86_places[i]
#define SP	  SF_X86_SP

/* ax, bx, cx, dx, si, di, bp, sp, ip, and r8 to r15. */
static const u8 x86_places[] = { 10, 5, 11, 12, 13, 14, SF_X86_BP, SF_X86_SP, SF_X86_IP,
				 9,  8, 7,  6,	3,  2,	1,	   0 };
#endif

/* Stacks are compared in steps of this size, from their top. */
#define STEP 256U

/* The words of a sample that follow its user stack. */
#define AFTER_DUMP                                                                  \
	(PERF_SAMPLE_WEIGHT_TYPE | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION | \
	 PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_CGROUP | PERF_SAMPLE_DATA_PAGE_SIZE |  \
	 PERF_SAMPLE_CODE_PAGE_SIZE)
/* A sample without a dump is shorter than this, or lacks the size at that place. */
#define LEAST_DUMP 2048U
/* In place of a dump's dyn_size: its last @shared bytes end @distance before its first. */
#define SHARED_DUMP(distance, shared) (1ULL << 63 | (u64)(distance) << 16 | (shared))

/*
 * How much of the @size bytes before @end a record of @len can leave out, because @base has them in
 * the same piece. The last @known are sure to be the same.
 */
static u32 count_shared(const struct sf_copy_base *base, const struct sf_stream *stream, size_t len,
			const u8 *end, u32 size, u32 known)
{
	u32 most = sf_min(size, base->size) & ~7U, shared = sf_min(known, most);

	if (!base->piece || base->piece != sf_stream_piece(stream, len) || size % sizeof(u64))
		return 0;
	if (!memcmp(end - most, base->end - most, most - shared))
		shared = most;
	while (shared + STEP <= most &&
	       !memcmp(end - shared - STEP, base->end - shared - STEP, STEP))
		shared += STEP;
	return shared > size / 2 ? shared : 0;
}

/* Where the size of a sample's raw data is, and its copy; or false if it has none to share. */
static bool find_copy(const struct perf_event_header *record, size_t head, size_t *raw,
		      size_t *copy)
{
	struct sf_cursor cur = sf_cursor_over(record, record->size, 0, false);
	u32 tag;

	sf_cursor_bytes(&cur, sizeof(struct sf_note));
	sf_cursor_array(&cur, sf_cursor_u64(&cur), sizeof(u64));
	*raw = cur.pos;
	sf_cursor_u32(&cur);
	*copy = cur.pos + head;
	tag = sf_cursor_u32(&cur);
	return record->type == PERF_RECORD_SAMPLE && (tag == SF_TAG_VALUES || tag == SF_TAG_WAIT) &&
	       *copy + sizeof(struct sf_stack_copy) <= record->size;
}

/* Puts the whole stack of a copy from the ring in writer->last, and returns where it starts. */
static const u8 *join_bytes(struct sf_copy_writer *writer, struct sf_stack_copy *copy,
			    const u8 *own)
{
	u8 *start;

	if (!writer->last)
		writer->last = sf_alloc(SF_COPY_BYTES, 1);
	if (copy->shared &&
	    (copy->sequence != writer->sequence || copy->shared > writer->last_size)) {
		copy->size -= copy->shared;
		copy->shared = writer->last_size = 0;
		return own;
	}
	start = writer->last + SF_COPY_BYTES - copy->size;
	writer->last_size = copy->size;
	writer->sequence = copy->sequence + 1;
	return memcpy(start, own, copy->size - copy->shared);
}

void sf_copy_write(struct sf_copy_writer *writer, struct sf_stream *stream,
		   const struct perf_event_header *record, size_t head)
{
	const u8 *from = (const u8 *)record, *stack, *rest;
	size_t raw, at, rest_len, len;
	struct sf_stack_copy copy;
	struct sf_copy_base *base;
	u32 raw_size, known;
	u64 top;
	u8 *to;

	if (!find_copy(record, head, &raw, &at)) {
		sf_stream_write(stream, record, record->size);
		return;
	}
	memcpy(&copy, from + at, sizeof(copy));
	rest = from + at + sizeof(copy) + copy.size - copy.shared;
	rest_len = from + record->size - rest;
	stack = from + at + sizeof(copy);
	if (!copy.is_aside)
		stack = join_bytes(writer, &copy, stack);
	len = at + sizeof(copy) + copy.size + rest_len;
	top = copy.regs[SP] + copy.size;
	base = &writer->bases[sf_hash_mix(0, top) % SF_COPY_BASES];
	known = base == writer->last_base ? sf_min(writer->last_shared, copy.shared) : 0;
	copy.shared = 0;
	if (base->top == top)
		copy.shared = count_shared(base, stream, len, stack + copy.size, copy.size, known);
	writer->last_base = copy.is_aside ? NULL : base;
	writer->last_shared = copy.shared ?: copy.size;
	len -= copy.shared;
	to = sf_stream_reserve(stream, len);
	copy.distance = copy.shared ? to + at - base->end : 0;
	memcpy(mempcpy(mempcpy(mempcpy(to, from, at), &copy, sizeof(copy)), stack,
		       copy.size - copy.shared),
	       rest, rest_len);
	((struct perf_event_header *)to)->size = len;
	raw_size = len - raw - sizeof(raw_size);
	memcpy(to + raw, &raw_size, sizeof(raw_size));
	if (!copy.shared)
		*base = (struct sf_copy_base){ sf_stream_piece(stream, 0), top, to + len - rest_len,
					       copy.size };
}

void sf_copy_write_dump(struct sf_copy_writer *writer, struct sf_stream *stream,
			const struct perf_event_header *record, const struct perf_event_attr *attr)
{
	size_t room = attr->sample_stack_user, len, at;
	size_t rest = __builtin_popcountll(attr->sample_type & AFTER_DUMP) * sizeof(u64);
	const u8 *from = (const u8 *)record;
	struct sf_copy_base *base;
	u64 size = 0, used = 0, shared = 0, word;
	u8 *to;

	at = record->size - rest - sizeof(used) - room;
	if (record->type == PERF_RECORD_SAMPLE && room >= LEAST_DUMP &&
	    record->size > sizeof(struct sf_note) + room + rest + 2 * sizeof(u64)) {
		memcpy(&size, from + at - sizeof(size), sizeof(size));
		memcpy(&used, from + at + room, sizeof(used));
	}
	if (size != room || !used || used > room || used % sizeof(u64)) {
		sf_stream_write(stream, record, record->size);
		return;
	}
	len = at + used + sizeof(used) + rest;
	base = &writer->bases[((const struct sf_note *)record)->tid % SF_COPY_BASES];
	shared = count_shared(base, stream, len, from + at + used, used - sizeof(u64), 0);
	size = used - shared;
	to = sf_stream_reserve(stream, len - shared);
	word = shared ? SHARED_DUMP(to + at - base->end, shared) : used;
	memcpy(mempcpy(mempcpy(to, from, at + size), &word, sizeof(word)),
	       from + record->size - rest, rest);
	memcpy(to + at - sizeof(size), &size, sizeof(size));
	((struct perf_event_header *)to)->size = len - shared;
	if (!shared)
		*base = (struct sf_copy_base){ sf_stream_piece(stream, 0), 0, to + at + used,
					       used };
}

void sf_copy_writer_release(struct sf_copy_writer *writer)
{
	free(writer->last);
}

/* Extends @stack by the @shared bytes that end @distance before @at. False if @piece has none. */
static bool add_outer(struct sf_raw_stack *stack, const u8 *piece, const u8 *at, u64 distance,
		      u64 shared)
{
	if (!shared)
		return true;
	if (distance + shared > (u64)(at - piece))
		return false;
	stack->outer = at - distance - shared;
	stack->outer_size = shared;
	stack->user_size += shared;
	return true;
}

void sf_copy_read(struct sf_cursor *cur, const void *piece, struct sf_copy_room *room,
		  struct sf_raw_stack *stack)
{
	const u8 *at = sf_cursor_bytes(cur, 0);
	struct sf_stack_copy copy;

	sf_cursor_copy(cur, &copy, sizeof(copy));
	stack->user_size = (u64)copy.size - copy.shared;
	stack->user = sf_cursor_bytes(cur, stack->user_size);
	if (stack->user && !add_outer(stack, piece, at, copy.distance, copy.shared))
		sf_cursor_bytes(cur, UINT64_MAX);
	room->records = (struct sf_frame_records){
		sf_cursor_bytes(cur, 2 * sizeof(u64) * copy.nr_records + copy.tail_size),
		copy.first_record, copy.nr_records, copy.tail_size
	};
	if (cur->overrun || copy.abi == PERF_SAMPLE_REGS_ABI_NONE) {
		stack->user_size = stack->outer_size = 0;
		return;
	}
	SF_UNROLL
	for (int i = 0; i < __builtin_popcountll(REGS_MASK); i++)
		room->regs[i] = copy.regs[PLACE(i)];
	stack->regs = room->regs;
	stack->regs_abi = copy.abi;
	stack->regs_mask = REGS_MASK;
	stack->has_holes = copy.has_holes;
	stack->records = copy.nr_records ? &room->records : NULL;
}

bool sf_copy_read_dump(const void *piece, struct sf_raw_stack *stack)
{
	u64 word;

	/* Where the dump has room left, what follows its bytes is not its dyn_size. */
	memcpy(&word, stack->user - sizeof(word), sizeof(word));
	if (word != stack->user_size)
		return true;
	memcpy(&word, stack->user + stack->user_size, sizeof(word));
	return !(word & SHARED_DUMP(0, 0)) ||
	       add_outer(stack, piece, stack->user, (u32)(word >> 16), (u16)word);
}

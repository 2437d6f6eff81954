// SPDX-License-Identifier: LGPL-2.1
#include "output/report/mem-lines.h"

#include "data-src.h"
#include "output/aggregate/chains.h"

struct line_key {
	u64 identity;
	u32 space;
};

struct other_user {
	struct sf_line_user user;
	const struct sf_cache_line *line;
};

void sf_cache_lines_release(struct sf_cache_lines *lines)
{
	sf_map_release(&lines->index, NULL);
	sf_map_release(&lines->users, free);
	sf_vec_for_each(chunk, &lines->chunks)
		free(*chunk);
	free(lines->chunks.at);
}

/* One address is different memory in two processes, unless it is the kernel's. */
static inline struct line_key key_of(const struct sf_record *record)
{
	const struct sf_values *v = &record->v;
	bool own = sf_record_has(record, SF_HAS_TID) && (s64)v->addr >= 0;

	if (sf_record_has(record, SF_HAS_PHYS_ADDR))
		return (struct line_key){ v->phys_addr - v->phys_addr % SF_LINE_SIZE + 1,
					  SF_SPACE_ALL };
	return (struct line_key){ v->addr - v->addr % SF_LINE_SIZE, own ? v->pid : SF_SPACE_ALL };
}

static bool line_matches(const void *value, const void *wanted)
{
	const struct sf_cache_line *line = value;
	const struct line_key *key = wanted;

	return line->identity == key->identity && line->space == key->space;
}

static struct sf_cache_line *new_line(struct sf_cache_lines *lines, const struct line_key *key,
				      const struct sf_record *record)
{
	const struct sf_values *v = &record->v;
	bool sized = sf_record_has(record, SF_HAS_DATA_PGSZ) && v->data_pgsz > SF_LINE_SIZE;
	struct sf_cache_line *line;

	if (lines->count % SF_LINES_PER_CHUNK == 0)
		*sf_vec_add(&lines->chunks) = sf_alloc(SF_LINES_PER_CHUNK, sizeof(*line));
	line = sf_cache_lines_at(lines, lines->count++);
	line->addr = v->addr - v->addr % SF_LINE_SIZE;
	line->identity = key->identity;
	line->space = key->space;
	line->page_shift = sized ? 63 - __builtin_clzll(v->data_pgsz) : SF_SMALLEST_PAGE_SHIFT;
	if (sf_record_has(record, SF_HAS_MAPPING))
		line->where = record->data_sym ? record->data_sym : record->mapping;
	return line;
}

static bool user_matches(const void *value, const void *wanted)
{
	const struct other_user *a = value, *b = wanted;

	return a->line == b->line && a->user.tid == b->user.tid;
}

static struct sf_line_user *find_other_user(struct sf_cache_lines *lines,
					    struct sf_cache_line *line, const struct sf_values *v)
{
	struct other_user wanted = { { .pid = v->pid, .tid = v->tid }, line };
	u64 hash = sf_hash_mix((uintptr_t)line, v->tid);
	struct other_user *other = sf_map_find(&lines->users, hash, user_matches, &wanted);

	if (other)
		return &other->user;
	other = sf_new(struct other_user);
	*other = wanted;
	other->user.next = line->first.next;
	line->first.next = &other->user;
	line->threads++;
	sf_map_add(&lines->users, hash, other);
	return &other->user;
}

static inline void count_access(struct sf_cache_lines *lines, struct sf_cache_line *line,
				const struct sf_record *record)
{
	const struct sf_values *v = &record->v;
	struct sf_line_user *user = &line->first;
	/* Load sampling sees a read-modify-write only as a locked load. */
	bool writes = v->mem.op == SF_MEM_OP_STORE || v->mem.lock == SF_MEM_LOCK_LOCKED;
	u64 offset = 1ULL << v->addr % SF_LINE_SIZE;

	if (!line->threads) {
		*user = (struct sf_line_user){ .pid = v->pid, .tid = v->tid };
		line->threads = 1;
	} else if (user->tid != v->tid) {
		user = find_other_user(lines, line, v);
	}
	line->hitm += v->mem.snoop == SF_MEM_SNOOP_HITM;
	user->loads += v->mem.op == SF_MEM_OP_LOAD;
	user->stores += v->mem.op == SF_MEM_OP_STORE;
	user->touched |= offset;
	user->written |= writes ? offset : 0;
	if ((writes || !user->frame) && sf_record_has(record, SF_HAS_FRAME))
		user->frame = record->frame;
}

void sf_cache_lines_add(struct sf_cache_lines *lines, const struct sf_record *record)
{
	struct line_key key = key_of(record);
	u64 hash = sf_hash_mix(key.identity, key.space);
	struct sf_cache_line *line = sf_map_find(&lines->index, hash, line_matches, &key);
	u64 weight = sf_record_has(record, SF_HAS_WEIGHT) ? record->v.weight : 0;

	if (!line) {
		line = new_line(lines, &key, record);
		sf_map_add(&lines->index, hash, line);
	}
	line->sums.samples++;
	line->sums.period += sf_record_weight(record);
	line->sums.weight += weight;
	line->sums.timed += weight != 0;
	if (sf_record_has(record, SF_HAS_TID | SF_HAS_DATA_SRC) && record->v.mem.op)
		count_access(lines, line, record);
}

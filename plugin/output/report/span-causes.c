// SPDX-License-Identifier: LGPL-2.1
#include "output/report/span-causes.h"

/* Of each table in text. Those that measure time share one, and each other event has its own. */
#define TIME_ROWS  5
#define OTHER_ROWS 2

struct held_record {
	const struct sf_event *event;
	const struct sf_chain *chain;
	u64 time;
	u64 weight;
	u64 runnable;
};

struct thread {
	SF_VEC(struct held_record) records;
};

/* Which spans are slow is known only at the end, so the sums are kept by their bucket. */
struct sum {
	struct sum_key {
		u32 span;
		u32 source;
		u32 chain;
		u32 bucket;
	} key;
	const struct sf_chain *chain;
	u64 samples;
	u64 weight;
};

/* The weights are for one span. */
struct cause {
	const struct sf_event *source;
	const struct sf_chain *chain;
	u64 samples;
	double slow;
	double others;
};

struct cause_list {
	struct cause *at;
	size_t count;
	size_t room;
};

void sf_causes_add(struct sf_causes *causes, const struct sf_record *record)
{
	struct thread *thread = sf_map_get(&causes->threads, record->v.tid);

	if (!thread) {
		thread = sf_new(struct thread);
		sf_map_add(&causes->threads, record->v.tid, thread);
	}
	*sf_vec_add(&thread->records) = (struct held_record){
		record->event,
		sf_chains_add(&causes->chains, record),
		record->v.time,
		sf_record_weight(record),
		sf_record_has(record, SF_HAS_RUNNABLE) ? record->v.runnable : 0,
	};
}

static bool sum_matches(const void *value, const void *key)
{
	return !memcmp(value, key, sizeof(struct sum_key));
}

static void add_to_sum(struct sf_causes *causes, struct sum_key key, const struct held_record *held)
{
	u64 hash = sf_hash_bytes(&key, sizeof(key));
	struct sum *sum = sf_map_find(&causes->sums, hash, sum_matches, &key);

	if (!sum) {
		sum = sf_new(struct sum);
		*sum = (struct sum){ key, held->chain };
		sf_map_add(&causes->sums, hash, sum);
	}
	sum->samples++;
	sum->weight += held->weight;
}

struct sf_span_waits sf_causes_close(struct sf_causes *causes, const struct sf_record *span)
{
	const struct thread *thread = sf_map_get(&causes->threads, span->v.tid);
	u64 start = span->v.time - sf_min(span->v.time, span->v.duration);
	u32 bucket = sf_bucket_of(span->v.duration);
	struct sf_span_waits waits = { 0 };

	for (size_t i = thread ? thread->records.count : 0;
	     i-- && thread->records.at[i].time >= start;) {
		const struct held_record *held = &thread->records.at[i];

		add_to_sum(causes,
			   (struct sum_key){ span->event->index, held->event->index,
					     held->chain->id, bucket },
			   held);
		if (held->event != causes->waits)
			continue;
		waits.runnable += held->runnable;
		waits.blocked += held->weight - sf_min(held->weight, held->runnable);
	}
	return waits;
}

static bool is_time(const struct sf_event *source)
{
	return !strcmp(source->unit, "ns");
}

static u32 table_of(const struct cause *cause)
{
	return is_time(cause->source) ? 0 : cause->source->index + 1;
}

static int by_place(const void *left, const void *right)
{
	const struct cause *a = left, *b = right;

	if (a->source != b->source)
		return a->source->index < b->source->index ? -1 : 1;
	return (a->chain->id > b->chain->id) - (a->chain->id < b->chain->id);
}

static int by_excess(const void *left, const void *right)
{
	const struct cause *a = left, *b = right;
	double more = (a->slow - a->others) - (b->slow - b->others);

	if (table_of(a) != table_of(b))
		return table_of(a) < table_of(b) ? -1 : 1;
	return (more < 0) - (more > 0) ?: by_place(a, b);
}

static void sort(struct cause_list *list, int (*compare)(const void *left, const void *right))
{
	if (list->count)
		qsort(list->at, list->count, sizeof(*list->at), compare);
}

/* One for each source and stack, with the weights of all the spans together. */
static void collect(const struct sf_causes *causes, const struct sf_event *event, u32 first_slow,
		    struct cause_list *list)
{
	size_t merged = 0;

	sf_map_for_each(slot, &causes->sums) {
		const struct sum *sum = slot->value;
		bool slow = sum->key.bucket >= first_slow;

		if (sum->key.span == event->index)
			*sf_vec_add(list) =
				(struct cause){ causes->chains.store->events.at[sum->key.source],
						sum->chain, slow ? sum->samples : 0,
						slow ? (double)sum->weight : 0,
						slow ? 0 : (double)sum->weight };
	}
	sort(list, by_place);
	sf_vec_for_each(cause, list) {
		if (!merged || by_place(cause, &list->at[merged - 1])) {
			list->at[merged++] = *cause;
			continue;
		}
		list->at[merged - 1].samples += cause->samples;
		list->at[merged - 1].slow += cause->slow;
		list->at[merged - 1].others += cause->others;
	}
	list->count = merged;
}

static void put_weight(struct sf_table *table, const struct cause *cause, const char *name,
		       double weight)
{
	if (is_time(cause->source))
		sf_table_duration(table, name, (u64)weight);
	else
		sf_table_decimal(table, name, weight);
}

static void put_cause(const struct sf_causes *causes, const struct cause *cause,
		      const struct sf_span_groups *groups, struct sf_table *table)
{
	const struct sf_frame *caller = sf_chain_caller(&causes->chains, cause->chain);

	if (is_time(cause->source))
		sf_table_percent(table, "percent", (u64)(cause->slow - cause->others),
				 groups->slow_duration / groups->slow);
	put_weight(table, cause, "excess", cause->slow - cause->others);
	put_weight(table, cause, "slow", cause->slow);
	if (groups->others)
		put_weight(table, cause, "others", cause->others);
	sf_table_count(table, "samples", cause->samples);
	sf_table_text(table, "source", cause->source->name);
	if (caller && caller->sym)
		sf_table_text(table, "sym", caller->sym->text);
	else
		sf_table_none(table, "sym", SF_ALIGN_LEFT);
	if (cause->source->fields & SF_HAS_STACK)
		sf_chain_put(&causes->chains, cause->chain, "stack", table);
	else if (!table->json)
		sf_table_cell(table, "stack", SF_ALIGN_BELOW);
}

bool sf_causes_put(const struct sf_causes *causes, const struct sf_event *event,
		   const struct sf_span_groups *groups, struct sf_table *table)
{
	const struct cause *previous = NULL;
	struct cause_list list = { 0 };
	size_t rows = 0;

	collect(causes, event, groups->first_slow, &list);
	sf_vec_for_each(cause, &list) {
		cause->slow /= (double)groups->slow;
		cause->others /= (double)sf_max(groups->others, 1);
	}
	sort(&list, by_excess);
	sf_vec_for_each(cause, &list) {
		if (cause->slow <= cause->others)
			continue;
		if (!previous || table_of(previous) != table_of(cause))
			rows = 0;
		if (!rows && !is_time(cause->source))
			sf_table_title(table, "Causes by %s, for each span", cause->source->name);
		previous = cause;
		if (rows++ >= (is_time(cause->source) ? TIME_ROWS : OTHER_ROWS) && !table->json)
			continue;
		sf_table_row(table, event);
		put_cause(causes, cause, groups, table);
	}
	free(list.at);
	return previous != NULL;
}

static void free_thread(void *value)
{
	free(((struct thread *)value)->records.at);
	free(value);
}

void sf_causes_release(struct sf_causes *causes)
{
	sf_chains_release(&causes->chains);
	sf_map_release(&causes->threads, free_thread);
	sf_map_release(&causes->sums, free);
}

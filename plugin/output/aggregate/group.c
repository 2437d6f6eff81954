// SPDX-License-Identifier: LGPL-2.1
#include "output/aggregate/group.h"

struct wanted_row {
	const struct sf_event *event;
	const struct sf_key_values *values;
	size_t size;
};

int sf_group_init(struct sf_group *group, struct sf_session *session,
		  const struct sf_group_config *config, struct sf_error *err)
{
	int ret;

	*group = (struct sf_group){ .config = *config };
	ret = sf_keys_new(session, config->sort, config->fallback,
			  config->columns ? config->columns : "", &group->keys, err);
	if (!ret)
		group->values_size = offsetof(struct sf_key_values, at) +
				     sf_keys_count(group->keys) * sizeof(u64);
	return ret;
}

void sf_group_release(struct sf_group *group)
{
	if (group->config.release_data)
		sf_map_for_each(slot, &group->index)
			group->config.release_data(((struct sf_row *)slot->value)->data);
	sf_map_release(&group->index, free);
	sf_vec_for_each(rows, &group->events)
		free(rows->at);
	free(group->events.at);
	sf_keys_free(group->keys);
	*group = (struct sf_group){ 0 };
}

u64 sf_group_wants(const struct sf_group *group, const struct sf_session *session)
{
	u64 wants = sf_keys_wants(group->keys);

	/* A wait's function is found on its stack. */
	sf_vec_for_each(event, &session->events)
		if ((*event)->kind == SF_KIND_OFFCPU &&
		    sf_keys_follow_frames(group->keys, &(enum sf_grain){ 0 }))
			wants |= SF_HAS_STACK;
	return wants;
}

struct sf_rows *sf_group_rows(struct sf_group *group, const struct sf_event *event)
{
	while (sf_unlikely(group->events.count <= event->index))
		sf_vec_add(&group->events);
	return &group->events.at[event->index];
}

static bool row_matches(const void *value, const void *key)
{
	const struct wanted_row *wanted = key;
	const struct sf_row *row = value;

	return row->event == wanted->event && !memcmp(&row->values, wanted->values, wanted->size);
}

static struct sf_row *find_row(struct sf_group *group, const struct sf_event *event,
			       const struct sf_key_values *values)
{
	struct wanted_row wanted = { event, values, group->values_size };
	u64 hash = sf_hash_mix(sf_hash_bytes(values, wanted.size), event->index);
	struct sf_row *row = sf_map_find(&group->index, hash, row_matches, &wanted);
	size_t size = offsetof(struct sf_row, values) + wanted.size;
	struct sf_rows *rows;

	if (row)
		return row;
	row = sf_alloc(1, size + group->config.data_size);
	row->event = event;
	row->data = (char *)row + size;
	memcpy(&row->values, values, wanted.size);
	sf_map_add(&group->index, hash, row);
	rows = sf_group_rows(group, event);
	*sf_vec_add(rows) = row;
	return row;
}

struct sf_row *sf_group_add(struct sf_group *group, struct sf_record *record)
{
	struct sf_rows *rows = sf_group_rows(group, record->event);
	u64 weight = sf_record_weight(record);
	struct sf_key_values values;
	struct sf_row *row;

	if (record->kind == SF_KIND_OFFCPU) {
		record->frame = sf_record_frame(record);
		record->v.has |= record->frame ? SF_HAS_FRAME : 0;
	}
	sf_keys_read(group->keys, record, &values);
	row = find_row(group, record->event, &values);
	row->samples++;
	row->period += weight;
	row->rank += weight;
	rows->samples++;
	rows->period += weight;
	return row;
}

struct sf_row *sf_group_move(struct sf_group *group, const struct sf_row *row,
			     const struct sf_frame *frame)
{
	struct sf_key_values values;

	memcpy(&values, &row->values, group->values_size);
	sf_keys_move(group->keys, frame, &values);
	return find_row(group, row->event, &values);
}

static int compare_rows(const void *left, const void *right, void *keys)
{
	const struct sf_row *a = *(struct sf_row *const *)left, *b = *(struct sf_row *const *)right;

	if (a->rank != b->rank)
		return a->rank > b->rank ? -1 : 1;
	if (a->samples != b->samples)
		return a->samples > b->samples ? -1 : 1;
	return sf_keys_compare(keys, &a->values, &b->values);
}

struct sf_rows *sf_group_sorted(struct sf_group *group, const struct sf_event *event)
{
	struct sf_rows *rows = sf_group_rows(group, event);

	if (rows->count)
		qsort_r(rows->at, rows->count, sizeof(struct sf_row *), compare_rows, group->keys);
	return rows;
}

// SPDX-License-Identifier: LGPL-2.1
#include "output/aggregate/keys.h"

#include "output/aggregate/key-kinds.h"

#define SEPARATORS     ", "
#define COMMON_COLUMNS "event,samples,period,percent"

struct sf_keys {
	struct sf_key at[SF_MAX_KEYS];
	size_t count;
	u64 wants;
	u64 moving; /* a bit for each key that follows frames */
	enum sf_grain grain;
};

/* More of perf report's names, beside each field's sort_key. */
static const struct {
	const char *theirs;
	const char *ours;
} synonyms[] = {
	{ "symbol", "sym" },
	{ "function", "sym" },
	{ "thread", "task" },
	{ "tgid", "pid" },
	{ "symbol_daddr", "data_sym" },
	{ "dcacheline", "cacheline" },
	{ "local_ins_lat", "ins_lat" },
};

static const struct {
	const char *name;
	enum sf_grain grain;
} frame_keys[] = {
	{ "sym", SF_GRAIN_FUNCTION },
	{ "dso", SF_GRAIN_FUNCTION },
	{ "srcline", SF_GRAIN_ADDRESS },
	{ "ip", SF_GRAIN_ADDRESS },
};

static const char *our_name(const char *typed)
{
	for (size_t i = 0; i < ARRAY_SIZE(synonyms); i++)
		if (!strcasecmp(typed, synonyms[i].theirs))
			return synonyms[i].ours;
	for (size_t i = 0; i < sf_nr_fields; i++)
		if (sf_fields[i].sort_key && !strcasecmp(typed, sf_fields[i].sort_key))
			return sf_fields[i].name;
	return typed;
}

static bool is_listed(const char *list, const char *name)
{
	size_t len = strlen(name);

	for (const char *at = list; (at = strstr(at, name)); at++)
		if ((at == list || at[-1] == ',') && (!at[len] || at[len] == ','))
			return true;
	return false;
}

static int refuse_unknown(const struct sf_session *session, const char *typed, struct sf_error *err)
{
	SF_VEC(const char *) names = { 0 };
	const char *nearest;

	for (size_t i = 0; i < sf_nr_key_kinds; i++)
		*sf_vec_add(&names) = sf_key_kinds[i].name;
	for (size_t i = 0; i < ARRAY_SIZE(synonyms); i++)
		*sf_vec_add(&names) = synonyms[i].theirs;
	for (size_t i = 0; i < sf_nr_fields; i++)
		if (sf_fields[i].sort_key)
			*sf_vec_add(&names) = sf_fields[i].sort_key;
	for (size_t i = 0; i <= session->events.count; i++) {
		nearest = sf_field_suggest(i ? session->events.at[i - 1] : NULL, typed);
		if (nearest)
			*sf_vec_add(&names) = nearest;
	}
	nearest = sf_nearest_word(typed, names.at, names.count);
	free(names.at);
	if (nearest)
		return sf_fail_usage(err, "unknown sort key '%s'; did you mean %s?", typed,
				     our_name(nearest));
	return sf_fail_usage(
		err,
		"unknown sort key '%s'; --sort takes the fields that 'list fields' shows, a tracepoint's fields, and srcline, caller, task, cmdline, waker_comm, page, cacheline and data_sym",
		typed);
}

static int find_argument(struct sf_key *key, const char *typed)
{
	int found = -ENOENT;

	sf_vec_for_each(event, &key->session->events) {
		int ret = sf_field_lookup(*event, typed, &key->field);

		if (!ret && key->field.arg) {
			key->kind = &sf_key_argument;
			key->name = sf_strdup(typed);
			return 0;
		}
		found = ret == -EOPNOTSUPP ? ret : found;
	}
	return found;
}

/* An alias stays as typed, so that a program finds the key that it asked for. */
static const char *spelling(const struct sf_field *field, const char *typed)
{
	for (size_t i = 0; i < ARRAY_SIZE(field->aliases) && field->aliases[i]; i++)
		if (!strcasecmp(typed, field->aliases[i]))
			return field->aliases[i];
	return field->name;
}

static int find_builtin(struct sf_key *key, const char *name)
{
	const struct sf_field *field = sf_field_find(name);

	for (size_t i = 0; i < sf_nr_key_kinds; i++) {
		if (!strcasecmp(field ? field->name : name, sf_key_kinds[i].name)) {
			key->kind = &sf_key_kinds[i];
			key->name = sf_strdup(key->kind->name);
			return 0;
		}
	}
	if (!field)
		return -ENOENT;
	key->kind = &sf_key_field;
	key->field = *field;
	key->name = sf_strdup(spelling(field, name));
	return 0;
}

static int find_key(struct sf_key *key, const char *typed, struct sf_error *err)
{
	/* As in a filter, a tracepoint's own field gives way only to a field of the language. */
	int ret = sf_field_hides(typed) ? -ENOENT : find_argument(key, typed);

	if (ret == -EOPNOTSUPP)
		return sf_fail_usage(err, "%s is an array, and cannot be a sort key", typed);
	if (ret && find_builtin(key, our_name(typed)))
		return refuse_unknown(key->session, typed, err);
	return 0;
}

static u64 needs_of(const struct sf_key *key)
{
	return key->kind->name ? key->kind->needs : key->field.needs;
}

static int check_recorded(const struct sf_key *key, struct sf_error *err)
{
	u64 needs = needs_of(key);

	if (!key->session->events.count || key->kind == &sf_key_argument)
		return 0;
	sf_vec_for_each(event, &key->session->events)
		if (((*event)->fields & needs) == needs)
			return 0;
	return sf_fail_usage(err, "no event in this recording has %s; %s", key->name,
			     needs & SF_HAS_STACK		    ? "record with -g" :
			     needs & (SF_HAS_ADDR | SF_HAS_MAPPING) ? "record with -d" :
								      "sort by another key");
}

static bool is_repeat(const struct sf_keys *keys, const struct sf_key *key)
{
	for (const struct sf_key *other = keys->at; other < key; other++)
		if (!strcmp(other->name, key->name))
			return true;
	/* Every row has its event anyway. */
	return key->kind == &sf_key_field && key->field.type == SF_TYPE_EVENT;
}

static void adopt(struct sf_keys *keys, struct sf_key *key, const char *columns)
{
	bool taken = is_listed(COMMON_COLUMNS, key->name) || is_listed(columns, key->name);
	const char *name = key->kind == &sf_key_field ? key->field.name : key->kind->name;

	key->label = sf_format("%s%s", taken ? "key_" : "", key->name);
	key->chains = (struct sf_chains){ .store = key->session, .grain = SF_GRAIN_SITE };
	keys->wants |= needs_of(key) | key->kind->wants;
	for (size_t i = 0; name && i < ARRAY_SIZE(frame_keys); i++) {
		if (!strcmp(name, frame_keys[i].name)) {
			keys->moving |= 1ULL << keys->count;
			keys->grain = sf_max(keys->grain, frame_keys[i].grain);
		}
	}
	keys->count++;
}

static int add_key(struct sf_keys *keys, struct sf_session *session, const char *typed, bool check,
		   const char *columns, struct sf_error *err)
{
	struct sf_key *key = &keys->at[keys->count];
	int ret;

	if (keys->count == SF_MAX_KEYS)
		return sf_fail_usage(err, "--sort takes at most %d keys", SF_MAX_KEYS);
	*key = (struct sf_key){ .session = session };
	ret = find_key(key, typed, err);
	if (!ret && check)
		ret = check_recorded(key, err);
	if (ret || is_repeat(keys, key))
		sf_key_release(key);
	else
		adopt(keys, key, columns);
	return ret;
}

int sf_keys_new(struct sf_session *session, const char *sort, const char *fallback,
		const char *columns, struct sf_keys **keys, struct sf_error *err)
{
	sf_cleanup(free) char *list = sf_strdup(sort ? sort : fallback);
	char *rest, *typed = strtok_r(list, SEPARATORS, &rest);
	int ret = 0;

	if (!typed && sort)
		return sf_fail_usage(err, "--sort needs a key, as in --sort comm,sym");
	*keys = sf_new(struct sf_keys);
	for (; !ret && typed; typed = strtok_r(NULL, SEPARATORS, &rest))
		ret = add_key(*keys, session, typed, sort, columns, err);
	if (ret)
		sf_keys_free(sf_take(*keys));
	return ret;
}

void sf_keys_free(struct sf_keys *keys)
{
	for (size_t i = 0; keys && i < keys->count; i++)
		sf_key_release(&keys->at[i]);
	free(keys);
}

void sf_keys_shape_stacks(struct sf_keys *keys, enum sf_grain grain, bool skips_scheduler)
{
	for (size_t i = 0; i < keys->count; i++) {
		keys->at[i].chains.grain = grain;
		keys->at[i].chains.skips_scheduler = skips_scheduler;
	}
}

size_t sf_keys_count(const struct sf_keys *keys)
{
	return keys->count;
}

u64 sf_keys_wants(const struct sf_keys *keys)
{
	return keys->wants;
}

static void read_key(struct sf_keys *keys, size_t i, const struct sf_record *record,
		     struct sf_key_values *values)
{
	if (!keys->at[i].kind->read(&keys->at[i], record, &values->at[i])) {
		values->at[i] = 0;
		values->lacking |= 1ULL << i;
	}
}

void sf_keys_read(struct sf_keys *keys, const struct sf_record *record,
		  struct sf_key_values *values)
{
	values->lacking = 0;
	for (size_t i = 0; i < keys->count; i++)
		read_key(keys, i, record, values);
}

bool sf_keys_follow_frames(const struct sf_keys *keys, enum sf_grain *grain)
{
	*grain = keys->grain;
	return keys->moving;
}

void sf_keys_move(struct sf_keys *keys, const struct sf_frame *frame, struct sf_key_values *values)
{
	struct sf_record record = {
		.v = { .has = SF_HAS_IP | SF_HAS_FRAME, .ip = frame->ip },
		.frame = frame,
	};

	values->lacking &= ~keys->moving;
	for (size_t i = 0; i < keys->count; i++)
		if (keys->moving >> i & 1)
			read_key(keys, i, &record, values);
}

static int compare_values(const struct sf_key *key, u64 a, u64 b)
{
	const struct sf_name **names = key->session->names.at;

	if (key->kind == &sf_key_field && sf_field_is_text(&key->field))
		return strcmp(names[(u32)a]->text, names[(u32)b]->text);
	return a < b ? -1 : 1;
}

int sf_keys_compare(const struct sf_keys *keys, const struct sf_key_values *a,
		    const struct sf_key_values *b)
{
	if (a->lacking != b->lacking)
		return a->lacking < b->lacking ? -1 : 1;
	for (size_t i = 0; i < keys->count; i++)
		if (a->at[i] != b->at[i])
			return compare_values(&keys->at[i], a->at[i], b->at[i]);
	return 0;
}

static void put_key(const struct sf_keys *keys, size_t i, const struct sf_key_values *values,
		    struct sf_table *table)
{
	const struct sf_key *key = &keys->at[i];

	if (!(values->lacking >> i & 1))
		key->kind->put(key, values->at[i], table);
	else if (key->kind->put_none)
		key->kind->put_none(key, table);
	else
		sf_table_none(table, key->label, SF_ALIGN_LEFT);
}

void sf_keys_put(const struct sf_keys *keys, const struct sf_key_values *values,
		 struct sf_table *table)
{
	for (size_t i = 0; i < keys->count; i++)
		put_key(keys, i, values, table);
}

void sf_keys_put_blanks(const struct sf_keys *keys, struct sf_table *table)
{
	for (size_t i = 0; !table->json && i < keys->count; i++)
		sf_table_cell(table, keys->at[i].label,
			      keys->at[i].kind->below ? SF_ALIGN_BELOW : SF_ALIGN_LEFT);
}

char *sf_keys_text(const struct sf_keys *keys, const struct sf_key_values *values,
		   const struct sf_event *event)
{
	struct sf_table table = { .text.fd = SF_OUT_MEMORY, .event = event };

	for (size_t i = 0; i < keys->count; i++) {
		put_key(keys, i, values, &table);
		sf_out_char(&table.text, '\n');
	}
	free(table.cells.at);
	return sf_out_take(&table.text);
}

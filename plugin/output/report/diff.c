// SPDX-License-Identifier: LGPL-2.1
#include "output/report/diff.h"

#include "output/aggregate/group.h"
#include "output/aggregate/idle.h"
#include "output/aggregate/outline.h"
#include "output/report/mem-latency.h"

#define COLUMNS "base,now,delta,change,noise,mean,p50,p99,weight"
/* A change within so many standard deviations is noise. */
#define DEVIATIONS 2

enum {
	BASE,
	NOW,
	SIDES
};

static bool is_wait(const struct sf_event *event)
{
	return event->kind == SF_KIND_OFFCPU;
}

static bool is_span(const struct sf_event *event)
{
	return event->kind == SF_KIND_SPAN;
}

static const struct kind {
	bool (*counts)(const struct sf_event *event); /* NULL for all */
	const char *noun;
	const char *keys;
	const char *text_keys; /* if those differ */
} kinds[] = {
	[SF_DIFF_ALL] = { NULL, "events", "sym" },
	[SF_DIFF_WAITS] = { is_wait, "waits", "sym", "caller" },
	[SF_DIFF_MEMORY] = { sf_is_memory_event, "memory samples", "mem_lvl" },
	[SF_DIFF_SPANS] = { is_span, "spans", "" },
};

/* A row's data. */
struct spread {
	double variance;	   /* of its period, from sampling */
	struct sf_latency latency; /* the weights of memory samples, or the durations of spans */
};

struct side {
	struct sf_sink sink;
	struct sf_session *session;
	const struct sf_report_options *options;
	enum sf_diff_kind kind;
	struct sf_group group;
	struct sf_outline outline;
	struct sf_idle idle;
	u64 last_time;
};

/* The rows of both recordings that show the same keys. */
struct change {
	char *identity;
	double variance;
	struct sums {
		const struct sf_row *row; /* the largest, or NULL */
		u64 samples;
		u64 period;
		u64 weight;
		u64 timed;
	} of[SIDES];
};

/* One event and its partner, either of which may be missing. */
struct comparison {
	struct side *sides[SIDES];
	const struct sf_event *events[SIDES];
	u64 periods[SIDES];
	struct sf_map index;
	SF_VEC(struct change *) changes;
};

static int take_record(struct sf_sink *sink, struct sf_record *record, struct sf_error *err)
{
	struct side *side = container_of(sink, struct side, sink);
	double weight = (double)sf_record_weight(record);
	struct spread *spread;

	side->last_time = sf_max(side->last_time, record->v.time);
	if (!sf_kind_is_data(record->kind) ||
	    (kinds[side->kind].counts && !kinds[side->kind].counts(record->event)) ||
	    (!side->options->json && !side->options->idle && sf_idle_takes(&side->idle, record)))
		return 0;
	spread = sf_group_add(&side->group, record)->data;
	/* Each event had a chance of 1 in @weight to be sampled. All waits and spans are recorded.
	 */
	if (!sf_record_has(record, SF_HAS_DURATION))
		spread->variance += weight * (weight - 1);
	if (side->kind == SF_DIFF_SPANS)
		sf_latency_add(&spread->latency, record->v.duration);
	else if (side->kind == SF_DIFF_MEMORY && sf_record_has(record, SF_HAS_WEIGHT))
		sf_latency_add(&spread->latency, record->v.weight);
	return 0;
}

/* A compiler numbers its copies of a function anew in each build, as in scan.isra.0. */
static void drop_copy_marks(char *text)
{
	static const char *const marks[] = { " [clone .", ".isra.",	".constprop.",
					     ".part.",	  ".lto_priv.", ".llvm." };

	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		for (char *at = text; (at = strstr(at, marks[i]));) {
			const char *end = at + strlen(marks[i]);

			end = i ? end + strspn(end, "0123456789") : end + strcspn(end, "]\n");
			end += !i && *end == ']';
			memmove(at, end, strlen(end) + 1);
		}
}

static bool change_matches(const void *value, const void *identity)
{
	return !strcmp(((const struct change *)value)->identity, identity);
}

static struct change *find_change(struct comparison *both, const struct side *side,
				  const struct sf_row *row)
{
	sf_cleanup(free) char *identity = sf_keys_text(side->group.keys, &row->values, row->event);
	struct change *change;
	u64 hash;

	drop_copy_marks(identity);
	hash = sf_hash_bytes(identity, strlen(identity));
	change = sf_map_find(&both->index, hash, change_matches, identity);
	if (!change) {
		change = *sf_vec_add(&both->changes) = sf_new(struct change);
		change->identity = sf_take(identity);
		sf_map_add(&both->index, hash, change);
	}
	return change;
}

static void add_rows(struct comparison *both, int which)
{
	struct sf_rows *rows = sf_group_rows(&both->sides[which]->group, both->events[which]);

	both->periods[which] = rows->period;
	sf_vec_for_each(at, rows) {
		const struct sf_row *row = *at;
		const struct spread *spread = row->data;
		struct change *change = find_change(both, both->sides[which], row);
		struct sums *sums = &change->of[which];

		if (!sums->row || row->period > sums->row->period)
			sums->row = row;
		sums->samples += row->samples;
		sums->period += row->period;
		sums->weight += spread->latency.sum;
		sums->timed += spread->latency.count;
		change->variance += spread->variance;
	}
}

static u64 size_of(const struct change *change)
{
	u64 base = change->of[BASE].period, now = change->of[NOW].period;

	return sf_max(base, now) - sf_min(base, now);
}

static int largest_first(const void *left, const void *right)
{
	const struct change *a = *(struct change *const *)left, *b = *(struct change *const *)right;

	if (size_of(a) != size_of(b))
		return size_of(a) > size_of(b) ? -1 : 1;
	if (a->of[NOW].period != b->of[NOW].period)
		return a->of[NOW].period > b->of[NOW].period ? -1 : 1;
	return strcmp(a->identity, b->identity);
}

static bool is_noise(const struct change *change)
{
	double size = (double)size_of(change);

	return change->variance > 0 && size * size <= DEVIATIONS * DEVIATIONS * change->variance;
}

static void put_delta(const struct change *change, const char *unit, struct sf_table *table)
{
	u64 base = change->of[BASE].period, now = change->of[NOW].period;
	struct sf_out *out = sf_table_cell(table, "delta", SF_ALIGN_RIGHT);

	sf_out_str(out, now < base ? "-" : now > base && !table->json ? "+" : "");
	if (table->json || strcmp(unit, "ns") != 0)
		sf_out_u64(out, size_of(change));
	else
		sf_out_str(out, sf_duration_text(size_of(change)).text);
	if (table->json) {
		sf_json_bool(sf_table_json(table, "noise"), NULL, is_noise(change));
		return;
	}
	out = sf_table_cell(table, "change", SF_ALIGN_RIGHT);
	sf_out_str(out, is_noise(change) ? "~" : "");
	if (change->of[BASE].samples && change->of[NOW].samples)
		sf_out_printf(out, "%+.1f%%", base ? sf_percent(now, base) - 100 : 0);
	else
		sf_out_str(out, change->of[NOW].samples ? "new" : "gone");
}

static void put_percentile(const struct sums *sums, const char *name, unsigned int permille,
			   struct sf_table *table)
{
	struct spread *spread = sums->row ? sums->row->data : NULL;

	if (spread && spread->latency.count)
		sf_table_duration(table, name, sf_latency_percentile(&spread->latency, permille));
	else
		sf_table_none(table, name, SF_ALIGN_RIGHT);
}

static void put_latencies(enum sf_diff_kind kind, const struct change *change,
			  struct sf_table *table)
{
	for (int i = BASE; kind == SF_DIFF_MEMORY && i < SIDES; i++) {
		const struct sums *sums = &change->of[i];

		if (table->json)
			sf_table_count(table, i == BASE ? "base_weight" : "weight", sums->weight);
		if (sums->timed)
			sf_table_decimal(table, i == BASE ? "base_mean" : "mean",
					 (double)sums->weight / (double)sums->timed);
		else
			sf_table_none(table, i == BASE ? "base_mean" : "mean", SF_ALIGN_RIGHT);
	}
	if (kind != SF_DIFF_SPANS)
		return;
	put_percentile(&change->of[BASE], "base_p50", 500, table);
	put_percentile(&change->of[NOW], "p50", 500, table);
	put_percentile(&change->of[BASE], "base_p99", 990, table);
	put_percentile(&change->of[NOW], "p99", 990, table);
}

static void put_change(const struct comparison *both, const struct change *change,
		       struct sf_table *table)
{
	const struct sf_event *event = both->events[NOW] ?: both->events[BASE];
	enum sf_diff_kind kind = both->sides[NOW]->kind;
	const struct sums *of = change->of;
	int shown = of[NOW].row ? NOW : BASE;

	sf_table_row(table, event);
	put_delta(change, event->unit, table);
	sf_table_amount(table, table->json ? "base_period" : "base", of[BASE].period, event->unit);
	sf_table_amount(table, table->json ? "period" : "now", of[NOW].period, event->unit);
	if (table->json || kind != SF_DIFF_SPANS) {
		sf_table_percent(table, table->json ? "base_percent" : "base%", of[BASE].period,
				 both->periods[BASE]);
		sf_table_percent(table, table->json ? "percent" : "now%", of[NOW].period,
				 both->periods[NOW]);
	}
	if (table->json || kind == SF_DIFF_SPANS) {
		sf_table_count(table, table->json ? "base_samples" : "base_spans",
			       of[BASE].samples);
		sf_table_count(table, table->json ? "samples" : "spans", of[NOW].samples);
	}
	put_latencies(kind, change, table);
	table->event = both->events[shown];
	sf_keys_put(both->sides[shown]->group.keys, &of[shown].row->values, table);
}

static void put_head(const struct comparison *both, struct sf_table *table)
{
	const struct sf_event *event = both->events[NOW] ?: both->events[BASE];

	sf_table_title(table, "%s", event->name);
	for (int i = BASE; i < SIDES; i++) {
		const struct sf_event *own = both->events[i];
		sf_cleanup(free) char *counts = own ? sf_counts_text(&own->total, own->kind) : NULL;
		sf_cleanup(free) char *total =
			strcmp(event->unit, "ns") ?
				sf_format("%llu %s", both->periods[i], event->unit) :
				sf_strdup(sf_duration_text(both->periods[i]).text);
		const struct sf_idle *idle = &both->sides[i]->idle;

		if (!own) {
			sf_table_note(table, "%s not recorded", i == BASE ? "base:" : "now: ");
			continue;
		}
		sf_table_note(table, "%s %s in all; %s; filter: %s",
			      i == BASE ? "base:" : "now: ", total, counts, own->filter ?: "none");
		if (is_wait(own) && idle->threads)
			sf_table_note(table, "      " SF_IDLE_NOTE, idle->threads,
				      sf_duration_text(idle->duration).text);
	}
}

static void put_changes(const struct comparison *both, struct sf_table *table)
{
	const struct sf_report_options *options = both->sides[NOW]->options;
	u64 whole = sf_max(both->periods[BASE], both->periods[NOW]), count = 0;
	bool noise = false;

	sf_vec_for_each(change, &both->changes) {
		if (sf_percent(size_of(*change), whole) < options->percent_limit ||
		    (++count > options->top && options->top))
			continue;
		put_change(both, *change, table);
		noise |= is_noise(*change);
	}
	if (options->top && count > options->top)
		sf_table_note(table, "  ... and %llu more", count - options->top);
	if (noise)
		sf_table_note(table, "  ~ marks a change that is within sampling noise");
}

static void compare(struct side *base, struct side *now, const struct sf_outline_event *old,
		    const struct sf_outline_event *new, struct sf_table *table)
{
	struct comparison both = {
		{ base, now },
		{ old ? base->session->events.at[old->index] : NULL,
		  new ? now->session->events.at[new->index] : NULL },
	};

	for (int i = BASE; i < SIDES; i++)
		if (both.events[i])
			add_rows(&both, i);
	if (both.changes.count) {
		qsort(both.changes.at, both.changes.count, sizeof(struct change *), largest_first);
		put_head(&both, table);
		put_changes(&both, table);
	}
	sf_vec_for_each(change, &both.changes)
		free((*change)->identity);
	free(both.changes.at);
	sf_map_release(&both.index, free);
}

static int finish(struct sf_sink *sink, struct sf_error *err)
{
	struct side *side = container_of(sink, struct side, sink);

	sf_outline_take(&side->outline, side->session, side->last_time, kinds[side->kind].counts);
	return 0;
}

int sf_diff_print(struct sf_sink *base_sink, struct sf_sink *now_sink, struct sf_error *err)
{
	struct side *base = container_of(base_sink, struct side, sink);
	struct side *now = container_of(now_sink, struct side, sink);
	const struct sf_outline *old = &base->outline, *new = &now->outline;
	struct sf_table table;

	if (!old->events.count || !new->events.count)
		return sf_fail(err, -ENODATA, "the %s has no %s to compare",
			       old->events.count ? "recording" : "base", kinds[now->kind].noun);
	sf_outlines_warn(old, new);
	sf_table_init(&table, now->session, now->options);
	sf_table_list(&table, "rows");
	sf_vec_for_each(event, &new->events)
		compare(base, now, sf_outline_partner(new, event, old), event, &table);
	sf_vec_for_each(event, &old->events)
		if (!sf_outline_partner(old, event, new))
			compare(base, now, event, NULL, &table);
	if (!table.printed)
		sf_table_note(&table, "Neither recording has any samples.");
	sf_table_finish(&table);
	return 0;
}

static void release_spread(void *data)
{
	sf_latency_release(&((struct spread *)data)->latency);
}

static void destroy(struct sf_sink *sink)
{
	struct side *side = container_of(sink, struct side, sink);

	sf_group_release(&side->group);
	sf_outline_release(&side->outline);
	free(side);
}

int sf_diff_side(struct sf_session *session, const struct sf_report_options *options,
		 enum sf_diff_kind kind, struct sf_sink **sink, struct sf_error *err)
{
	const char *keys = options->json ? NULL : kinds[kind].text_keys;
	struct sf_group_config config = { options->sort, keys ?: kinds[kind].keys, COLUMNS,
					  sizeof(struct spread), release_spread };
	struct side *side = sf_new(struct side);
	int ret;

	*side = (struct side){ { 0, take_record, finish, destroy }, session, options, kind };
	*sink = &side->sink;
	ret = sf_group_init(&side->group, session, &config, err);
	if (ret)
		return ret;
	/* The offsets and lines of calls move with every build. */
	sf_keys_shape_stacks(side->group.keys, SF_GRAIN_FUNCTION, !options->json);
	side->sink.wants = sf_group_wants(&side->group, session);
	return 0;
}

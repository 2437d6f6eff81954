// SPDX-License-Identifier: LGPL-2.1
/* The tables of pages, of cache lines, and of contended cache lines. */
#include "output/report/mem-lines.h"

#include "output/aggregate/chains.h"

#define USERS_IN_TEXT 4

/* A page or a line, as a row. */
struct place {
	const struct sf_cache_line *line; /* of a page, the one with the most samples */
	u64 addr;
	struct sf_line_sums sums;
	u64 rank;
};

struct ranking {
	const struct sf_cache_lines_view *view;
	SF_VEC(struct place) best;
	struct place last; /* what a place must beat, once @full */
	bool full;
	size_t offered;
};

static int compare_places(const void *left, const void *right)
{
	const struct place *a = left, *b = right;

	if (a->rank != b->rank)
		return a->rank > b->rank ? -1 : 1;
	if (a->sums.period != b->sums.period)
		return a->sums.period > b->sums.period ? -1 : 1;
	if (a->addr != b->addr)
		return a->addr < b->addr ? -1 : 1;
	return (a->line->space > b->line->space) - (a->line->space < b->line->space);
}

static void keep_best(struct ranking *ranking)
{
	if (ranking->best.count)
		qsort(ranking->best.at, ranking->best.count, sizeof(struct place), compare_places);
	if (ranking->best.count <= ranking->view->max_rows)
		return;
	ranking->best.count = ranking->view->max_rows;
	ranking->last = ranking->best.at[ranking->best.count - 1];
	ranking->full = true;
}

/* There may be millions of places, and only a few are shown, so they are never all sorted. */
static void offer(struct ranking *ranking, const struct place *place)
{
	const struct sf_cache_lines_view *view = ranking->view;

	ranking->offered++;
	if (sf_percent(place->sums.period, view->period) < view->percent_limit ||
	    (ranking->full && compare_places(place, &ranking->last) > 0))
		return;
	*sf_vec_add(&ranking->best) = *place;
	if (ranking->best.count / 2 > view->max_rows)
		keep_best(ranking);
}

static void put_sums(const struct place *place, const struct sf_cache_lines_view *view,
		     struct sf_table *table)
{
	const struct sf_line_sums *sums = &place->sums;

	sf_table_row(table, view->event);
	sf_table_percent(table, "percent", sums->period, view->period);
	sf_table_count(table, "samples", sums->samples);
	if (table->json)
		sf_table_count(table, "period", sums->period);
	if (table->json || view->timed)
		sf_table_count(table, "weight", sums->weight);
	if (sums->timed)
		sf_table_decimal(table, "mean", (double)sums->weight / (double)sums->timed);
	else if (view->timed)
		sf_table_none(table, "mean", SF_ALIGN_RIGHT);
}

static void put_location(const struct place *place, const char *name, struct sf_table *table)
{
	const struct sf_cache_line *line = place->line;

	sf_table_address(table, name, place->addr);
	if (line->space != SF_SPACE_ALL)
		sf_table_count(table, "pid", line->space);
	else
		sf_table_none(table, "pid", SF_ALIGN_RIGHT);
	if (!line->where)
		sf_table_none(table, "where", SF_ALIGN_LEFT);
	else
		sf_table_text(table, "where",
			      table->json || line->where->text[0] != '/' ?
				      line->where->text :
				      sf_base_name(line->where));
}

typedef void put_fn(const struct place *place, struct sf_table *table);

static void put_ranking(struct ranking *ranking, const char *title, put_fn *put,
			struct sf_table *table)
{
	keep_best(ranking);
	if (ranking->best.count)
		sf_table_title(table, "%s (%zu of %zu)", title, ranking->best.count,
			       ranking->offered);
	sf_vec_for_each(place, &ranking->best) {
		put_sums(place, ranking->view, table);
		put(place, table);
	}
	free(ranking->best.at);
}

static void put_page(const struct place *place, struct sf_table *table)
{
	put_location(place, "page", table);
}

static void put_line(const struct place *place, struct sf_table *table)
{
	put_location(place, "cacheline", table);
}

/* The lowest bit tells a physical address from a virtual one. */
static u64 page_of(const struct sf_cache_line *line)
{
	return line->identity >> line->page_shift << line->page_shift | (line->identity & 1);
}

static bool page_matches(const void *value, const void *wanted)
{
	const struct sf_cache_line *a = ((const struct place *)value)->line, *b = wanted;

	return page_of(a) == page_of(b) && a->space == b->space;
}

static void add_to_page(struct sf_map *pages, const struct sf_cache_line *line)
{
	u64 hash = sf_hash_mix(page_of(line), line->space);
	struct place *page = sf_map_find(pages, hash, page_matches, line);

	if (!page) {
		page = sf_new(struct place);
		sf_map_add(pages, hash, page);
	}
	if (!page->line || page->line->sums.samples < line->sums.samples) {
		page->line = line;
		page->addr = line->addr >> line->page_shift << line->page_shift;
	}
	page->sums.samples += line->sums.samples;
	page->sums.period += line->sums.period;
	page->sums.weight += line->sums.weight;
	page->sums.timed += line->sums.timed;
}

void sf_cache_lines_put_pages(const struct sf_cache_lines *lines,
			      const struct sf_cache_lines_view *view, struct sf_table *table)
{
	struct ranking ranking = { view };
	struct sf_map pages = { 0 };

	for (size_t i = 0; i < lines->count; i++)
		add_to_page(&pages, sf_cache_lines_at(lines, i));
	sf_map_for_each(slot, &pages)
		offer(&ranking, slot->value);
	sf_map_release(&pages, free);
	put_ranking(&ranking, "By page", put_page, table);
}

void sf_cache_lines_put_hottest(const struct sf_cache_lines *lines,
				const struct sf_cache_lines_view *view, struct sf_table *table)
{
	struct ranking ranking = { view };

	for (size_t i = 0; i < lines->count; i++) {
		const struct sf_cache_line *line = sf_cache_lines_at(lines, i);

		offer(&ranking, &(struct place){ line, line->addr, line->sums });
	}
	put_ranking(&ranking, "By cache line", put_line, table);
}

/* Offsets of a line, as bits. */
struct usage {
	u64 written;
	u64 shared; /* touched by more than one thread */
};

static struct usage usage_of(const struct sf_cache_line *line)
{
	struct usage usage = { 0 };
	u64 touched = 0;

	for (const struct sf_line_user *user = &line->first; user; user = user->next) {
		usage.written |= user->written;
		usage.shared |= touched & user->touched;
		touched |= user->touched;
	}
	return usage;
}

static void put_user_json(struct sf_json *json, const struct sf_line_user *user)
{
	sf_json_begin(json, NULL, '{');
	sf_json_s64(json, "pid", (s32)user->pid);
	sf_json_s64(json, "tid", (s32)user->tid);
	sf_json_u64(json, "loads", user->loads);
	sf_json_u64(json, "stores", user->stores);
	sf_json_begin(json, "offsets", '[');
	for (u64 left = user->touched; left; left &= left - 1)
		sf_json_u64(json, NULL, __builtin_ctzll(left));
	sf_json_end(json, ']');
	if (user->frame && user->frame->sym)
		sf_json_str(json, "sym", user->frame->sym->text);
	sf_json_end(json, '}');
}

static void put_user_text(struct sf_out *out, const struct sf_line_user *user)
{
	sf_out_printf(out, "      thread %d: %llu loads, %llu stores, at offset ", (s32)user->tid,
		      user->loads, user->stores);
	for (u64 left = user->touched; left; left &= left - 1)
		sf_out_printf(out, "%s%d", left == user->touched ? "" : ",", __builtin_ctzll(left));
	if (user->frame) {
		sf_out_str(out, ", in ");
		sf_frame_label(out, user->frame);
	}
	sf_out_char(out, '\n');
}

static int compare_users(const void *left, const void *right)
{
	const struct sf_line_user *a = left, *b = right;

	if (a->loads + a->stores != b->loads + b->stores)
		return a->loads + a->stores > b->loads + b->stores ? -1 : 1;
	return a->tid < b->tid ? -1 : 1;
}

static void put_users(const struct sf_cache_line *line, struct sf_table *table)
{
	sf_cleanup(free) struct sf_line_user *users = sf_alloc(line->threads, sizeof(*users));
	struct sf_out *out;
	u32 count = 0;

	for (const struct sf_line_user *user = &line->first; user; user = user->next)
		users[count++] = *user;
	qsort(users, count, sizeof(*users), compare_users);
	if (table->json) {
		struct sf_json *json = sf_table_json(table, "users");

		sf_json_begin(json, NULL, '[');
		for (u32 i = 0; i < count; i++)
			put_user_json(json, &users[i]);
		sf_json_end(json, ']');
		return;
	}
	out = sf_table_cell(table, "users", SF_ALIGN_BELOW);
	for (u32 i = 0; i < sf_min(count, USERS_IN_TEXT); i++)
		put_user_text(out, &users[i]);
	if (count > USERS_IN_TEXT)
		sf_out_printf(out, "      and %u more\n", count - USERS_IN_TEXT);
}

static void put_contended(const struct place *place, struct sf_table *table)
{
	const struct sf_cache_line *line = place->line;
	struct usage usage = usage_of(line);

	sf_table_count(table, "hitm", line->hitm);
	sf_table_count(table, "threads", line->threads);
	/* Telling true from false sharing takes a sampled store, and two threads. */
	if (usage.written && line->threads > 1)
		sf_table_text(table, "sharing", usage.written & usage.shared ? "true" : "false");
	else
		sf_table_none(table, "sharing", SF_ALIGN_LEFT);
	put_line(place, table);
	put_users(line, table);
}

void sf_cache_lines_put_contended(const struct sf_cache_lines *lines,
				  const struct sf_cache_lines_view *view, struct sf_table *table)
{
	struct ranking ranking = { view };

	for (size_t i = 0; i < lines->count; i++) {
		const struct sf_cache_line *line = sf_cache_lines_at(lines, i);

		/* HITM shows that another CPU wrote the line, even if no sample does. */
		if (line->hitm || (line->threads > 1 && usage_of(line).written))
			offer(&ranking,
			      &(struct place){ line, line->addr, line->sums, line->hitm });
	}
	put_ranking(&ranking, "Contended cache lines", put_contended, table);
}

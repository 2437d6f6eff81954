/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * Rows that print as aligned text or as JSON, from one description:
 *
 *	sf_table_init(&table, session, options);
 *	sf_table_list(&table, "rows");
 *	for each event:
 *		sf_table_event_head(&table, event);
 *		for each row:
 *			sf_table_row(&table, event);
 *			sf_table_percent(&table, "percent", part, whole);
 *			sf_table_count(&table, "samples", samples);
 *	sf_table_finish(&table);
 *
 * A cell's name is both its JSON key and its column's heading. All rows between two titles or
 * heads must have the same cells in the same order.
 */
#ifndef SF_AGGREGATE_TABLE_H
#define SF_AGGREGATE_TABLE_H

#include "base/json.h"
#include "output/aggregate/options.h"

enum sf_style {
	SF_STYLE_PLAIN,
	SF_STYLE_BOLD,
	SF_STYLE_DIM,
	SF_STYLE_WARM,
	SF_STYLE_HOT,
};

enum sf_align {
	SF_ALIGN_LEFT,
	SF_ALIGN_RIGHT,
	SF_ALIGN_BELOW, /* no column: whole lines under the row */
};

struct sf_table_cell {
	const char *name;
	size_t start; /* in the table's text */
	enum sf_align align;
	enum sf_style style;
	bool first; /* of its row */
};

struct sf_table {
	struct sf_out *out;
	bool json;
	bool color;
	bool cut;
	u32 width;		      /* of the terminal, or 0 */
	bool printed;		      /* a line of text, or a JSON list */
	bool in_row;		      /* the JSON object of a row is open */
	const struct sf_event *event; /* of the open row */
	size_t filled;		      /* cells in the open row of text */
	struct sf_json writer;
	/* Text waits here until the widths of its columns are known. */
	struct sf_out text;
	SF_VEC(struct sf_table_cell) cells;
};

/* If the recording was cut off, the table says so. */
void sf_table_init(struct sf_table *table, const struct sf_session *session,
		   const struct sf_report_options *options);
/* Prints what is left, closes the JSON document, and releases the table. */
void sf_table_finish(struct sf_table *table);

/* JSON only: later rows go into a list under the top-level key @name. */
void sf_table_list(struct sf_table *table, const char *name);

/* Text only, and each ends the table before it. Their arguments may hold any bytes. */
void sf_table_title(struct sf_table *table, const char *fmt, ...) sf_printf_like(2, 3);
void sf_table_note(struct sf_table *table, const char *fmt, ...) sf_printf_like(2, 3);
/* The event's name, its filter, the share of its records that were kept, and any loss. */
void sf_table_event_head(struct sf_table *table, const struct sf_event *event);

/* Starts a row. In JSON it gets the key "event", unless @event is NULL. */
void sf_table_row(struct sf_table *table, const struct sf_event *event);

/* Cells. @name must outlive the table. */
void sf_table_count(struct sf_table *table, const char *name, u64 count);
void sf_table_decimal(struct sf_table *table, const char *name, double value);
void sf_table_percent(struct sf_table *table, const char *name, u64 part, u64 whole);
void sf_table_duration(struct sf_table *table, const char *name, u64 ns);
/* A count of @unit, or a duration if that is "ns". */
void sf_table_amount(struct sf_table *table, const char *name, u64 amount, const char *unit);
void sf_table_address(struct sf_table *table, const char *name, u64 address);
void sf_table_text(struct sf_table *table, const char *name, const char *text);
/* Text only: a bar whose length is @part's share of @whole. */
void sf_table_bar(struct sf_table *table, u64 part, u64 whole);
/* Half as long, for a row with more after it. With @marked it ends in "!". */
void sf_table_short_bar(struct sf_table *table, u64 part, u64 whole, bool marked);
/* A value that the row lacks: a dash in text, and no key in JSON. */
void sf_table_none(struct sf_table *table, const char *name, enum sf_align align);
/* Any other cell. The caller writes one JSON value or escaped text, as table->json says. */
struct sf_out *sf_table_cell(struct sf_table *table, const char *name, enum sf_align align);
/* JSON only: a cell whose value the caller writes to the result, with a NULL key. */
struct sf_json *sf_table_json(struct sf_table *table, const char *name);

/* Switches the style of what is written to @out next, if the table has colour. */
void sf_table_style(const struct sf_table *table, struct sf_out *out, enum sf_style style);
enum sf_style sf_style_of_percent(double percent);

static inline double sf_percent(u64 part, u64 whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

struct sf_short_text {
	char text[32];
};

/* Such as "12.3 ms", for use as sf_duration_text(ns).text within one expression. */
struct sf_short_text sf_duration_text(u64 ns);

/* Such as "kept 10 of 40 samples (25.00%), 30 filtered, 0 lost". The caller frees it. */
char *sf_counts_text(const struct sf_counts *counts, enum sf_kind kind);

#endif

// SPDX-License-Identifier: LGPL-2.1
#include "output/aggregate/table.h"

#include "model/truncation.h"

#include <stdarg.h>

/* A longer cell pushes the rest of its own row aside, and leaves the other rows narrow. */
#define MAX_COLUMN 60
#define BAR_WIDTH  40
/* On a terminal, other columns of text are cut down to this for the sake of the function's name. */
#define NARROWEST 10
/* If that has less than this even so, the period and then the count are left out. */
#define ENOUGH	 32
#define GAP	 2
#define LEFT_OUT SIZE_MAX

void sf_table_init(struct sf_table *table, const struct sf_session *session,
		   const struct sf_report_options *options)
{
	*table = (struct sf_table){
		.out = options->out,
		.json = options->json,
		.color = options->color,
		.width = options->width,
		.cut = session->origin.cut,
		.writer = { .out = options->out, .spaced = true },
	};
	sf_out_init(&table->text, SF_OUT_MEMORY);
	if (table->cut)
		sf_table_title(table, SF_CUT_OFF_NOTE);
}

void sf_table_style(const struct sf_table *table, struct sf_out *out, enum sf_style style)
{
	static const char *const codes[] = {
		[SF_STYLE_PLAIN] = "\033[m", [SF_STYLE_BOLD] = "\033[1m",
		[SF_STYLE_DIM] = "\033[2m",  [SF_STYLE_WARM] = "\033[32m",
		[SF_STYLE_HOT] = "\033[31m",
	};

	if (table->color)
		sf_out_str(out, codes[style]);
}

/* The thresholds of perf report: red from 5%, green from 0.5%. */
enum sf_style sf_style_of_percent(double percent)
{
	return percent >= 5 ? SF_STYLE_HOT : percent >= 0.5 ? SF_STYLE_WARM : SF_STYLE_PLAIN;
}

static void put_styled(struct sf_table *table, enum sf_style style, const char *text, size_t len)
{
	if (style)
		sf_table_style(table, table->out, style);
	sf_out_bytes(table->out, text, len);
	if (style)
		sf_table_style(table, table->out, SF_STYLE_PLAIN);
}

static size_t width_of(const char *text, size_t len)
{
	size_t width = 0;

	for (size_t i = 0; i < len; i++)
		width += (text[i] & 0xc0) != 0x80;
	return width;
}

static size_t length_of(const struct sf_table *table, const struct sf_table_cell *cell)
{
	bool last = cell + 1 == table->cells.at + table->cells.count;

	return (last ? table->text.len : cell[1].start) - cell->start;
}

/* The columns that say what a row is. */
static bool is_main(const struct sf_table_cell *cell)
{
	static const char *const names[] = { "sym",  "caller", "cmdline", "srcline",
					     "insn", "source", "levels",  "" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcmp(cell->name, names[i]))
			return true;
	return false;
}

/* Padding waits in @owed until text follows it, so that no line ends in spaces. */
static void put_aligned(struct sf_table *table, const struct sf_table_cell *cell, const char *text,
			size_t len, size_t width, size_t *owed)
{
	size_t pad = width - sf_min(width, width_of(text, len));
	bool cut = table->width && cell->align == SF_ALIGN_LEFT && !is_main(cell) &&
		   width_of(text, len) > width;

	while (cut && (width_of(text, len) > width - 2 || (text[len] & 0xc0) == 0x80))
		len--;
	*owed += GAP + (cell->align == SF_ALIGN_RIGHT ? pad : 0);
	if (len) {
		for (; *owed; --*owed)
			sf_out_char(table->out, ' ');
		put_styled(table, cell->style, text, len);
		sf_out_str(table->out, cut ? ".." : "");
	}
	*owed += cell->align == SF_ALIGN_RIGHT ? 0 : pad;
}

/* Prints the row that starts at cell @first, or its headings. Returns the next row's first cell. */
static size_t put_row(struct sf_table *table, size_t first, const size_t *widths, bool headings)
{
	size_t end = first, owed = 0;

	do {
		struct sf_table_cell cell = table->cells.at[end];
		const char *text = headings ? cell.name : table->text.data + cell.start;
		size_t len = headings ? strlen(text) : length_of(table, &table->cells.at[end]);

		if (headings)
			cell.style = SF_STYLE_DIM;
		if (cell.align != SF_ALIGN_BELOW && widths[end - first] != LEFT_OUT)
			put_aligned(table, &cell, text, len, widths[end - first], &owed);
	} while (++end < table->cells.count && !table->cells.at[end].first);
	sf_out_char(table->out, '\n');
	for (const struct sf_table_cell *cell = table->cells.at + first;
	     !headings && cell < table->cells.at + end; cell++)
		if (cell->align == SF_ALIGN_BELOW)
			sf_out_bytes(table->out, table->text.data + cell->start,
				     length_of(table, cell));
	return end;
}

/* How many more characters than the terminal has the columns need, if no main one has over @most.
 */
static size_t excess(const struct sf_table *table, const size_t *widths, size_t count, size_t most)
{
	size_t sum = 0;

	for (size_t i = 0; i < count; i++)
		if (table->cells.at[i].align != SF_ALIGN_BELOW && widths[i] != LEFT_OUT)
			sum += GAP +
			       (is_main(&table->cells.at[i]) ? sf_min(widths[i], most) : widths[i]);
	return sum - sf_min(sum, table->width);
}

static bool is_share(const struct sf_table_cell *cell)
{
	return !strcmp(cell->name, "self") || !strcmp(cell->name, "children") ||
	       !strcmp(cell->name, "percent");
}

static void fit_terminal(const struct sf_table *table, size_t *widths, size_t count)
{
	static const char *const dispensable[] = { "period", "samples" };
	const struct sf_table_cell *cells = table->cells.at;
	bool has_main = false;

	for (size_t i = 0; i < count; i++)
		has_main |= is_main(&cells[i]);
	for (size_t most = MAX_COLUMN;
	     has_main && most >= NARROWEST && excess(table, widths, count, SIZE_MAX); most--)
		for (size_t i = 0; i < count; i++)
			if (cells[i].align == SF_ALIGN_LEFT && !is_main(&cells[i]))
				widths[i] = sf_min(widths[i], sf_max(most, strlen(cells[i].name)));
	for (size_t step = 0; has_main && step < ARRAY_SIZE(dispensable); step++)
		for (size_t i = 1; i < count && excess(table, widths, count, ENOUGH); i++)
			if (!strcmp(cells[i].name, dispensable[step]) && is_share(cells))
				widths[i] = LEFT_OUT;
}

static void flush_text(struct sf_table *table)
{
	sf_cleanup(free) size_t *widths = NULL;
	size_t column = 0;

	if (!table->cells.count)
		return;
	widths = sf_alloc(table->cells.count, sizeof(*widths));
	sf_vec_for_each(cell, &table->cells) {
		size_t width = width_of(table->text.data + cell->start, length_of(table, cell));

		column = cell->first ? 0 : column + 1;
		width = sf_max(sf_min(width, MAX_COLUMN), strlen(cell->name));
		widths[column] = sf_max(widths[column], width);
	}
	if (table->width)
		fit_terminal(table, widths, column + 1);
	if (table->printed)
		sf_out_char(table->out, '\n');
	put_row(table, 0, widths, true);
	for (size_t next = 0; next < table->cells.count;)
		next = put_row(table, next, widths, false);
	table->printed = true;
	table->cells.count = table->text.len = 0;
}

static void close_list(struct sf_table *table)
{
	if (table->in_row) {
		sf_json_end(&table->writer, '}');
		sf_out_char(table->out, '\n');
	}
	sf_json_end(&table->writer, ']');
	table->in_row = false;
}

void sf_table_list(struct sf_table *table, const char *name)
{
	if (!table->json)
		return;
	if (table->printed)
		close_list(table);
	else
		sf_json_begin(&table->writer, NULL, '{');
	sf_json_begin(&table->writer, name, '[');
	table->printed = true;
}

void sf_table_finish(struct sf_table *table)
{
	if (table->json) {
		close_list(table);
		if (table->cut)
			sf_json_bool(&table->writer, "cut", true);
		sf_json_end(&table->writer, '}');
		sf_out_char(table->out, '\n');
	}
	flush_text(table);
	sf_out_release(&table->text);
	free(table->cells.at);
}

static sf_printf_like(3, 0) void put_line(struct sf_table *table, bool title, const char *fmt,
					  va_list args)
{
	char *line;

	if (table->json || vasprintf(&line, fmt, args) < 0)
		return;
	flush_text(table);
	if (title && table->printed)
		sf_out_char(table->out, '\n');
	sf_out_text(&table->text, line, strlen(line));
	put_styled(table, title ? SF_STYLE_BOLD : SF_STYLE_PLAIN, table->text.data,
		   table->text.len);
	sf_out_char(table->out, '\n');
	table->text.len = 0;
	table->printed = true;
	free(line);
}

void sf_table_title(struct sf_table *table, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	put_line(table, true, fmt, args);
	va_end(args);
}

void sf_table_note(struct sf_table *table, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	put_line(table, false, fmt, args);
	va_end(args);
}

char *sf_counts_text(const struct sf_counts *counts, enum sf_kind kind)
{
	u64 all = counts->kept + counts->filtered + counts->lost;
	const char *noun = kind == SF_KIND_OFFCPU ? "waits" :
			   kind == SF_KIND_SPAN	  ? "spans" :
			   kind == SF_KIND_SAMPLE ? "samples" :
						    "records";
	struct sf_out out;

	sf_out_init(&out, SF_OUT_MEMORY);
	sf_out_printf(&out, "kept %llu of %llu %s", counts->kept, all, noun);
	if (all)
		sf_out_printf(&out, " (%.2f%%)", sf_percent(counts->kept, all));
	sf_out_printf(&out, ", %llu filtered", counts->filtered);
	if (counts->filtered_duration)
		sf_out_printf(&out, " (%s in all)",
			      sf_duration_text(counts->filtered_duration).text);
	sf_out_printf(&out, ", %s%llu lost", counts->lost_estimated ? "about " : "", counts->lost);
	if (counts->uncounted)
		sf_out_str(&out, " and more that could not be counted");
	if (counts->breaks)
		sf_out_printf(&out, ", %llu breaks in the trace", counts->breaks);
	if (counts->throttled)
		sf_out_printf(&out, ", throttled %llu times", counts->throttled);
	if (sf_counts_running(counts) < 1)
		sf_out_printf(&out, ", on the PMU for %.0f%% of the time",
			      100 * sf_counts_running(counts));
	return sf_out_take(&out);
}

void sf_table_event_head(struct sf_table *table, const struct sf_event *event)
{
	sf_cleanup(free) char *counts = sf_counts_text(&event->total, event->kind);
	sf_cleanup(free) char *truncated = sf_counts_truncation_text(&event->total);

	sf_table_title(table, "%s: %s", event->name, counts);
	sf_table_note(table, "filter: %s", event->filter ? event->filter : "none");
	if (event->doubts.lost_names)
		sf_table_note(table, "%llu " SF_DOUBTFUL_VERDICTS, event->doubts.lost_names);
	if (event->doubts.truncated)
		sf_table_note(table, "%llu " SF_TRUNCATED_VERDICTS, event->doubts.truncated);
	if (truncated)
		sf_table_note(table, "%s", truncated);
	if (event->total.own)
		sf_table_note(
			table,
			"the recorder's own cost: %.2f%% of the samples, shown as " SF_OWN_FRAME,
			sf_percent(event->total.own, event->total.kept));
}

void sf_table_row(struct sf_table *table, const struct sf_event *event)
{
	table->event = event;
	table->filled = 0;
	if (!table->json)
		return;
	if (table->in_row)
		sf_json_end(&table->writer, '}');
	sf_json_newline(&table->writer);
	sf_json_begin(&table->writer, NULL, '{');
	table->in_row = true;
	if (event)
		sf_table_text(table, "event", event->name);
}

struct sf_json *sf_table_json(struct sf_table *table, const char *name)
{
	sf_json_key(&table->writer, name);
	return &table->writer;
}

struct sf_out *sf_table_cell(struct sf_table *table, const char *name, enum sf_align align)
{
	if (table->json)
		return sf_json_value(sf_table_json(table, name), NULL);
	*sf_vec_add(&table->cells) = (struct sf_table_cell){
		.name = name,
		.start = table->text.len,
		.align = align,
		.first = !table->filled++,
	};
	sf_out_reserve(&table->text, 1);
	return &table->text;
}

void sf_table_count(struct sf_table *table, const char *name, u64 count)
{
	sf_out_u64(sf_table_cell(table, name, SF_ALIGN_RIGHT), count);
}

void sf_table_decimal(struct sf_table *table, const char *name, double value)
{
	sf_out_printf(sf_table_cell(table, name, SF_ALIGN_RIGHT), table->json ? "%.10g" : "%.1f",
		      value);
}

void sf_table_percent(struct sf_table *table, const char *name, u64 part, u64 whole)
{
	double percent = sf_percent(part, whole);

	if (table->json) {
		sf_table_decimal(table, name, percent);
		return;
	}
	sf_out_printf(sf_table_cell(table, name, SF_ALIGN_RIGHT), "%.2f%%", percent);
	table->cells.at[table->cells.count - 1].style = sf_style_of_percent(percent);
}

struct sf_short_text sf_duration_text(u64 ns)
{
	static const char *const units[] = { "us", "ms", "s" };
	double value = (double)ns / 1000;
	struct sf_short_text result;
	size_t unit = 0;

	for (; value >= 999.5 && unit + 1 < ARRAY_SIZE(units); unit++)
		value /= 1000;
	if (ns < 1000)
		snprintf(result.text, sizeof(result.text), "%llu ns", ns);
	else
		snprintf(result.text, sizeof(result.text), "%.*f %s",
			 (value < 9.995) + (value < 99.95), value, units[unit]);
	return result;
}

void sf_table_duration(struct sf_table *table, const char *name, u64 ns)
{
	if (table->json)
		sf_table_count(table, name, ns);
	else
		sf_out_str(sf_table_cell(table, name, SF_ALIGN_RIGHT), sf_duration_text(ns).text);
}

void sf_table_amount(struct sf_table *table, const char *name, u64 amount, const char *unit)
{
	(strcmp(unit, "ns") ? sf_table_count : sf_table_duration)(table, name, amount);
}

void sf_table_address(struct sf_table *table, const char *name, u64 address)
{
	if (table->json)
		sf_json_hex(sf_table_json(table, name), NULL, address);
	else
		sf_out_printf(sf_table_cell(table, name, SF_ALIGN_RIGHT), "0x%llx", address);
}

void sf_table_text(struct sf_table *table, const char *name, const char *text)
{
	if (table->json)
		sf_json_str(sf_table_json(table, name), NULL, text);
	else
		sf_out_text(sf_table_cell(table, name, SF_ALIGN_LEFT), text, strlen(text));
}

static void put_bar(struct sf_table *table, u64 part, u64 whole, size_t width, const char *end)
{
	size_t len = (size_t)(sf_percent(sf_min(part, whole), whole) * (double)width / 100 + 0.5);
	struct sf_out *out;

	if (table->json)
		return;
	out = sf_table_cell(table, "", SF_ALIGN_LEFT);
	for (len = part && !len ? 1 : len; len; len--)
		sf_out_char(out, '#');
	sf_out_str(out, end);
}

void sf_table_bar(struct sf_table *table, u64 part, u64 whole)
{
	put_bar(table, part, whole, BAR_WIDTH, "");
}

void sf_table_short_bar(struct sf_table *table, u64 part, u64 whole, bool marked)
{
	put_bar(table, part, whole, BAR_WIDTH / 2, marked ? "!" : "");
}

void sf_table_none(struct sf_table *table, const char *name, enum sf_align align)
{
	if (!table->json)
		sf_out_char(sf_table_cell(table, name, align), '-');
}

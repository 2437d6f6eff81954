// SPDX-License-Identifier: LGPL-2.1
/* The default report: each event's records by task and function, or by any other keys. */
#include "output/aggregate/idle.h"
#include "output/aggregate/shares.h"
#include "output/report/report.h"

#define DEFAULT_KEYS "comm,dso,sym"
/* The lines that a table has beside its rows, at most, and the fewest rows that are worth one. */
#define OTHER_LINES 8
#define FEWEST_ROWS 3

struct profile {
	struct sf_sink sink;
	struct sf_session *session;
	struct sf_shares shares;
	struct sf_idle idle;
};

static int take_record(struct sf_sink *sink, struct sf_record *record, struct sf_error *err)
{
	struct profile *profile = container_of(sink, struct profile, sink);
	const struct sf_report_options *options = profile->shares.options;

	if (sf_kind_is_data(record->kind) &&
	    (options->json || options->idle || !sf_idle_takes(&profile->idle, record)))
		sf_shares_add(&profile->shares, record);
	return 0;
}

static bool has_table(const struct sf_event *event)
{
	return sf_kind_is_data(event->kind) && sf_counts_any(&event->total);
}

/* Several tables share a terminal's height. A single one is left to the pager. */
static size_t most_rows(const struct profile *profile)
{
	const struct sf_report_options *options = profile->shares.options;
	size_t tables = 0;

	sf_vec_for_each(event, &profile->session->events)
		tables += has_table(*event);
	if (options->top || !options->height || tables < 2)
		return options->top ?: SIZE_MAX;
	return sf_max((options->height - 1) / tables, OTHER_LINES + FEWEST_ROWS) - OTHER_LINES;
}

static void put_event(struct profile *profile, const struct sf_event *event, struct sf_table *table)
{
	u64 period = sf_group_rows(&profile->shares.group, event)->period;
	size_t more;

	sf_table_event_head(table, event);
	if (event->total.kept && !strcmp(event->unit, "ns"))
		sf_table_note(table, "period: %s in all", sf_duration_text(period).text);
	else if (event->total.kept)
		sf_table_note(table, "period: %llu %s in all", period, event->unit);
	if (event->kind == SF_KIND_OFFCPU && profile->idle.threads)
		sf_table_note(table, SF_IDLE_NOTE, profile->idle.threads,
			      sf_duration_text(profile->idle.duration).text);
	more = sf_shares_put(&profile->shares, event, most_rows(profile), table);
	if (more && profile->shares.options->top)
		sf_table_note(table, "  ... and %zu more", more);
	else if (more)
		sf_table_note(table, "  ... and %zu more; -e %s shows all", more, event->name);
}

static int print_report(struct sf_sink *sink, struct sf_error *err)
{
	struct profile *profile = container_of(sink, struct profile, sink);
	struct sf_table table;
	bool any = false;

	sf_table_init(&table, profile->session, profile->shares.options);
	sf_table_list(&table, "rows");
	sf_vec_for_each(at, &profile->session->events) {
		if (has_table(*at)) {
			put_event(profile, *at, &table);
			any = true;
		}
	}
	if (!any)
		sf_table_note(&table, "The recording has no samples.");
	sf_table_finish(&table);
	return 0;
}

static void destroy(struct sf_sink *sink)
{
	struct profile *profile = container_of(sink, struct profile, sink);

	sf_shares_release(&profile->shares);
	free(profile);
}

int sf_report_profile(struct sf_session *session, const struct sf_report_options *options,
		      struct sf_sink **sink, struct sf_error *err)
{
	struct profile *profile = sf_new(struct profile);
	int ret = sf_shares_init(&profile->shares, session, options, DEFAULT_KEYS, false, err);

	if (ret) {
		destroy(&profile->sink);
		return ret;
	}
	profile->session = session;
	profile->sink = (struct sf_sink){
		.wants = sf_shares_wants(&profile->shares),
		.record = take_record,
		.flush = print_report,
		.finish = print_report,
		.destroy = destroy,
	};
	*sink = &profile->sink;
	return 0;
}

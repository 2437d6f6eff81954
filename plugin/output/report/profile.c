// SPDX-License-Identifier: LGPL-2.1
/* The default report: each event's records by task and function, or by any other keys. */
#include "output/aggregate/shares.h"
#include "output/report/report.h"

#define DEFAULT_KEYS "comm,dso,sym"

struct profile {
	struct sf_sink sink;
	struct sf_session *session;
	struct sf_shares shares;
};

static int take_record(struct sf_sink *sink, struct sf_record *record, struct sf_error *err)
{
	if (sf_kind_is_data(record->kind))
		sf_shares_add(&container_of(sink, struct profile, sink)->shares, record);
	return 0;
}

static void put_event(struct profile *profile, const struct sf_event *event, struct sf_table *table)
{
	u64 period = sf_group_rows(&profile->shares.group, event)->period;

	sf_table_event_head(table, event);
	if (event->total.kept && !strcmp(event->unit, "ns"))
		sf_table_note(table, "period: %s in all", sf_duration_text(period).text);
	else if (event->total.kept)
		sf_table_note(table, "period: %llu %s in all", period, event->unit);
	sf_shares_put(&profile->shares, event, SIZE_MAX, table);
}

static int print_report(struct sf_sink *sink, struct sf_error *err)
{
	struct profile *profile = container_of(sink, struct profile, sink);
	struct sf_table table;
	bool any = false;

	sf_table_init(&table, profile->session, &profile->shares.options);
	sf_table_list(&table, "rows");
	sf_vec_for_each(at, &profile->session->events) {
		if (sf_kind_is_data((*at)->kind) && sf_counts_any(&(*at)->total)) {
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

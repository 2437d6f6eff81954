// SPDX-License-Identifier: LGPL-2.1
/* How many records were kept, filtered and lost, and what else limits trust in a recording. */
#include "base/json.h"
#include "base/screen.h"
#include "model/truncation.h"
#include "output/aggregate/table.h"
#include "output/report/report.h"

struct stat_sink {
	struct sf_sink sink;
	const struct sf_session *session;
	const struct sf_report_options *options;
	u64 last_time;
};

static bool is_zero(const struct sf_counts *counts)
{
	return !sf_counts_any(counts) && !counts->throttled;
}

static void put_text(struct sf_out *out, const char *text)
{
	sf_out_text(out, text, strlen(text));
}

static void put_seconds(struct sf_out *out, u64 time)
{
	sf_out_printf(out, "%llu.%06llu", time / NSEC_PER_SEC, time % NSEC_PER_SEC / NSEC_PER_USEC);
}

static const char *plural(u64 count)
{
	return count == 1 ? "" : "s";
}

static void put_doubt(struct sf_out *out, const struct sf_event *event, u64 count,
		      const char *before, const char *noun, const char *after)
{
	if (!count)
		return;
	put_text(out, event->name);
	sf_out_printf(out, ": %s%llu %s%s%s\n", before, count, noun, plural(count), after);
}

static void put_verdicts(struct sf_out *out, const struct sf_event *event, u64 count,
			 const char *text)
{
	if (!count)
		return;
	put_text(out, event->name);
	sf_out_printf(out, ": %llu %s\n", count, text);
}

static void put_event_doubts(struct sf_out *out, const struct sf_event *event)
{
	const struct sf_counts *total = &event->total;
	sf_cleanup(free) char *truncated = sf_counts_truncation_text(total);

	if (sf_event_is_side_band(event)) {
		put_doubt(out, event, total->lost, "", "task or mapping record",
			  " went missing, so some names may be missing or wrong; raise -m");
		return;
	}
	put_doubt(out, event, total->lost_estimated, "of the lost, ", "record",
		  " can only be estimated, from the event's own count");
	put_doubt(out, event, total->uncounted, "an unknown number of records went missing at ",
		  "place", "");
	put_doubt(out, event, total->throttled, "the kernel throttled it ", "time",
		  " and took no samples meanwhile; raise -c or lower -F");
	if (sf_counts_running(total) < 1) {
		put_text(out, event->name);
		sf_out_printf(
			out,
			": on the PMU for %.0f%% of the time, and took no samples in the rest; record fewer hardware events at once\n",
			100 * sf_counts_running(total));
	}
	put_doubt(out, event, total->breaks, "the trace breaks off at ", "place",
		  "; script shows each as a gap");
	put_doubt(out, event, total->own, "", "sample",
		  " fell in the recorder's own BPF programs; see the frame " SF_OWN_FRAME);
	if (truncated) {
		put_text(out, event->name);
		sf_out_printf(out, ": %s\n", truncated);
	}
	if (total->filtered_duration) {
		put_text(out, event->name);
		sf_out_printf(out, ": the filtered %s add up to ",
			      event->kind == SF_KIND_SPAN ? "spans" : "waits");
		put_seconds(out, total->filtered_duration);
		sf_out_str(out, " s\n");
	}
}

static void put_doubts(struct sf_out *out, const struct sf_session *session)
{
	const struct sf_origin *origin = &session->origin;

	sf_vec_for_each(event, &session->events)
		put_event_doubts(out, *event);
	if (!origin->window)
		return;
	sf_out_str(out, "flight recorder: all CPUs cover the window from ");
	put_seconds(out, origin->window);
	if (origin->end >= origin->window) {
		sf_out_str(out, " to ");
		put_seconds(out, origin->end);
		sf_out_str(out, ", the last ");
		put_seconds(out, origin->end - origin->window);
		sf_out_str(out, " s\n");
	} else {
		sf_out_str(out, " to the end\n");
	}
}

/* An event without data records is listed only if it has counts, and side-band never is. */
static bool is_listed(const struct sf_event *event)
{
	return (sf_kind_is_data(event->kind) && !event->hidden) ||
	       (!sf_event_is_side_band(event) && !is_zero(&event->total));
}

void sf_report_summary(const struct sf_session *session, const char *output)
{
	struct sf_out out;

	sf_out_init(&out, SF_OUT_MEMORY);
	sf_vec_for_each(event, &session->events) {
		const struct sf_counts *total = &(*event)->total;

		/* A --trace glob names many events that never happen. */
		if (!is_listed(*event) ||
		    ((*event)->kind == SF_KIND_TRACE && !sf_counts_any(total)))
			continue;
		put_text(&out, (*event)->name);
		sf_out_printf(&out, ": %llu kept, %llu filtered, %llu lost\n", total->kept,
			      total->filtered, total->lost);
	}
	put_doubts(&out, session);
	if (output) {
		sf_out_str(&out, "wrote ");
		put_text(&out, output);
		sf_out_char(&out, '\n');
	}
	if (out.len)
		sf_screen_message(&out);
	sf_out_release(&out);
}

static void put_fact(struct sf_out *out, const char *label, const char *text)
{
	if (!text)
		return;
	sf_out_printf(out, "%-9s", label);
	put_text(out, text);
	sf_out_char(out, '\n');
}

static void put_row(struct sf_out *out, const char *label, const struct sf_counts *counts)
{
	sf_out_printf(out, "  %5s %14llu %14llu %14llu %10llu\n", label, counts->kept,
		      counts->filtered, counts->lost, counts->throttled);
}

static void put_event(struct sf_out *out, const struct sf_event *event, bool color)
{
	sf_out_str(out, color ? "\033[1m" : "");
	put_text(out, event->name);
	sf_out_str(out, color ? "\033[m\n" : "\n");
	put_fact(out, "  filter: ", event->filter);
	sf_out_printf(out, "  %5s %14s %14s %14s %10s\n", "cpu", "kept", "filtered", "lost",
		      "throttled");
	for (size_t cpu = 0; cpu < event->cpus.count; cpu++) {
		char label[24];

		snprintf(label, sizeof(label), "%zu", cpu);
		if (!is_zero(&event->cpus.at[cpu]))
			put_row(out, label, &event->cpus.at[cpu]);
	}
	put_row(out, "all", &event->total);
	sf_out_char(out, '\n');
}

static void put_report(const struct stat_sink *stat)
{
	const struct sf_origin *origin = &stat->session->origin;
	struct sf_out *out = stat->options->out;
	u64 end = origin->end ? origin->end : stat->last_time;
	u64 elapsed = end > origin->start ? end - origin->start : 0;

	put_fact(out, "command:", origin->cmdline);
	put_fact(out, "host:", origin->hostname);
	put_fact(out, "kernel:", origin->kernel);
	put_fact(out, "arch:", origin->arch);
	sf_out_str(out, "elapsed: ");
	if (sf_origin_has_ticks(origin)) {
		sf_out_printf(out, "%llu ticks\n\n", elapsed);
	} else {
		put_seconds(out, elapsed);
		sf_out_str(out, " s\n\n");
	}
	sf_vec_for_each(event, &stat->session->events)
		if (is_listed(*event))
			put_event(out, *event, stat->options->color);
	put_doubts(out, stat->session);
	sf_vec_for_each(event, &stat->session->events) {
		put_verdicts(out, *event, (*event)->doubts.lost_names, SF_DOUBTFUL_VERDICTS);
		put_verdicts(out, *event, (*event)->doubts.truncated, SF_TRUNCATED_VERDICTS);
	}
	if (origin->cut)
		sf_out_str(out, SF_CUT_OFF_NOTE "\n");
}

static void json_optional(struct sf_json *json, const char *key, u64 value)
{
	if (value)
		sf_json_u64(json, key, value);
}

static void json_counts(struct sf_json *json, const struct sf_counts *counts)
{
	json_optional(json, "lost_estimated", counts->lost_estimated);
	json_optional(json, "lost_uncounted", counts->uncounted);
	json_optional(json, "breaks", counts->breaks);
	json_optional(json, "filtered_duration", counts->filtered_duration);
	sf_json_u64(json, "kept", counts->kept);
	sf_json_u64(json, "filtered", counts->filtered);
	sf_json_u64(json, "lost", counts->lost);
	sf_json_u64(json, "throttled", counts->throttled);
}

static void json_truncations(struct sf_json *json, const struct sf_counts *counts)
{
	if (!sf_counts_truncated(counts))
		return;
	sf_json_begin(json, "truncated", '{');
	for (size_t i = SF_WHOLE + 1; i < SF_TRUNCATIONS; i++)
		json_optional(json, sf_truncation_name(i), counts->stacks[i]);
	sf_json_end(json, '}');
}

static void json_event(struct sf_json *json, const struct sf_event *event)
{
	sf_json_begin(json, NULL, '{');
	sf_json_str(json, "name", event->name);
	sf_json_str(json, "filter", event->filter);
	json_optional(json, "doubtful", event->doubts.lost_names);
	json_optional(json, "doubtful_stacks", event->doubts.truncated);
	json_optional(json, "own", event->total.own);
	if (sf_counts_running(&event->total) < 1)
		sf_out_printf(sf_json_value(json, "running"), "%.4f",
			      sf_counts_running(&event->total));
	json_truncations(json, &event->total);
	json_counts(json, &event->total);
	sf_json_begin(json, "cpus", '[');
	for (size_t cpu = 0; cpu < event->cpus.count; cpu++) {
		if (is_zero(&event->cpus.at[cpu]))
			continue;
		sf_json_begin(json, NULL, '{');
		sf_json_u64(json, "cpu", cpu);
		json_counts(json, &event->cpus.at[cpu]);
		sf_json_end(json, '}');
	}
	sf_json_end(json, ']');
	sf_json_end(json, '}');
}

static void json_report(const struct stat_sink *stat)
{
	const struct sf_origin *origin = &stat->session->origin;
	struct sf_json json = { .out = stat->options->out };
	u64 side_band = 0;

	sf_json_begin(&json, NULL, '{');
	sf_json_str(&json, "command", origin->cmdline);
	sf_json_str(&json, "hostname", origin->hostname);
	sf_json_str(&json, "kernel", origin->kernel);
	sf_json_str(&json, "arch", origin->arch);
	json_optional(&json, "start", origin->start);
	json_optional(&json, "end", origin->end ? origin->end : stat->last_time);
	json_optional(&json, "window", origin->window);
	if (origin->cut)
		sf_json_bool(&json, "cut", true);
	sf_json_begin(&json, "events", '[');
	sf_vec_for_each(event, &stat->session->events) {
		side_band += sf_event_is_side_band(*event) ? (*event)->total.lost : 0;
		if (is_listed(*event))
			json_event(&json, *event);
	}
	sf_json_end(&json, ']');
	sf_json_u64(&json, "side_band_lost", side_band);
	sf_json_end(&json, '}');
	sf_out_char(json.out, '\n');
}

static int take_record(struct sf_sink *sink, struct sf_record *record, struct sf_error *err)
{
	struct stat_sink *stat = container_of(sink, struct stat_sink, sink);

	if (sf_record_has(record, SF_HAS_TIME))
		stat->last_time = sf_max(stat->last_time, record->v.time);
	return 0;
}

static int print_report(struct sf_sink *sink, struct sf_error *err)
{
	const struct stat_sink *stat = container_of(sink, struct stat_sink, sink);

	if (stat->options->json)
		json_report(stat);
	else
		put_report(stat);
	return 0;
}

static void destroy(struct sf_sink *sink)
{
	free(container_of(sink, struct stat_sink, sink));
}

int sf_report_stat(struct sf_session *session, const struct sf_report_options *options,
		   struct sf_sink **sink, struct sf_error *err)
{
	struct stat_sink *stat = sf_new(struct stat_sink);

	stat->sink = (struct sf_sink){
		.wants = SF_HAS_STACK,
		.record = take_record,
		.flush = print_report,
		.finish = print_report,
		.destroy = destroy,
	};
	stat->session = session;
	stat->options = options;
	*sink = &stat->sink;
	return 0;
}

// SPDX-License-Identifier: LGPL-2.1
#include "cmd/display.h"

#include "base/file.h"
#include "base/screen.h"
#include "output/report/terminal.h"

#define TABLE_INTERVAL NSEC_PER_SEC

bool sf_display_takes_screen(const struct sf_record_options *options)
{
	return options->view >= SF_VIEW_LIVE && !options->json &&
	       sf_screen_is_capable(STDOUT_FILENO);
}

static bool has_memory_samples(const struct sf_event_spec *spec)
{
	return spec->attr.sample_type & PERF_SAMPLE_DATA_SRC;
}

/* The table of waits or of memory if all events are of that kind, and else the one that has any. */
static sf_report_fn *report_for(const struct sf_record_options *options)
{
	bool waits = true, memory = true;

	sf_vec_for_each(spec, &options->events) {
		bool asked = spec->class == SF_CLASS_IBS_OP && options->wants & SF_HAS_DATA_SRC;

		waits &= spec->class == SF_CLASS_OFFCPU;
		memory &= spec->counts_only || asked || has_memory_samples(spec);
	}
	if (options->view == SF_VIEW_OFFCPU || (options->view == SF_VIEW_LIVE && waits))
		return sf_report_offcpu;
	if (options->view == SF_VIEW_MEM || (options->view == SF_VIEW_LIVE && memory))
		return sf_report_mem;
	return sf_report_profile;
}

static struct sf_sink *new_stream(const struct sf_display *display)
{
	return (display->options->json ? sf_script_json : sf_script_text)(display->session,
									  &display->script);
}

int sf_display_open(struct sf_display *display, const struct sf_record_options *options,
		    struct sf_session *session, struct sf_error *err)
{
	*display = (struct sf_display){
		.options = options,
		.session = session,
		.script = { .out = &display->out, .max_stack = UINT32_MAX },
		.report = { &display->out, options->sort, options->json,
			    !options->json && sf_terminal_has_color() },
		.on_screen = sf_display_takes_screen(options),
		.began = sf_now(),
	};
	display->next_table = display->began + (display->on_screen ? 0 : TABLE_INTERVAL);
	sf_out_init(&display->out, options->view == SF_VIEW_STREAM ? STDOUT_FILENO : SF_OUT_MEMORY);
	if (options->view == SF_VIEW_STREAM)
		display->sink = new_stream(display);
	if (options->view < SF_VIEW_LIVE)
		return 0;
	return report_for(options)(session, &display->report, &display->sink, err);
}

void sf_display_release(struct sf_display *display)
{
	sf_sink_free(display->sink);
	sf_out_release(&display->out);
}

static void give_up(struct sf_display *display, int code)
{
	display->error = code;
	sf_sink_free(sf_take(display->sink));
}

void sf_display_add(struct sf_display *display, struct sf_record *record)
{
	struct sf_error ignored;
	int ret = display->sink ? display->sink->record(display->sink, record, &ignored) : 0;

	if (ret)
		give_up(display, ret);
}

bool sf_display_can_forget(const struct sf_display *display)
{
	return !display->sink || display->options->view == SF_VIEW_STREAM;
}

void sf_display_forget_frames(struct sf_display *display)
{
	if (!display->sink)
		return;
	sf_sink_free(display->sink);
	display->sink = new_stream(display);
}

bool sf_display_wants_counts(const struct sf_display *display)
{
	return display->sink && display->options->view >= SF_VIEW_LIVE &&
	       (sf_now() >= display->next_table || (display->on_screen && sf_screen_is_stale()));
}

static int put_table(struct sf_display *display, const struct sf_status *status)
{
	sf_cleanup(free) char *heading = sf_status_text(status, sf_now() - display->began);
	struct sf_out *out = &display->out;
	struct sf_error ignored;
	int ret;

	out->len = 0;
	if (!display->options->json)
		sf_out_printf(out, "%s\n\n", heading);
	if (display->on_screen)
		sf_terminal_measure(&display->report);
	ret = display->sink->flush(display->sink, &ignored);
	while (display->next_table <= sf_now())
		display->next_table += TABLE_INTERVAL;
	if (ret)
		return ret;
	if (display->on_screen) {
		sf_screen_draw(out);
		return 0;
	}
	if (!display->options->json)
		sf_out_char(out, '\n');
	return sf_write_all(STDOUT_FILENO, out->data, out->len);
}

void sf_display_update(struct sf_display *display, const struct sf_status *status, bool last)
{
	int ret = 0;

	if (last && display->on_screen) {
		sf_screen_close();
		display->on_screen = false;
	}
	if (display->sink && display->options->view == SF_VIEW_STREAM)
		ret = sf_out_flush(&display->out);
	else if (display->sink && (last || sf_display_wants_counts(display)))
		ret = put_table(display, status);
	if (ret)
		give_up(display, ret);
}

int sf_display_check(const struct sf_display *display, struct sf_error *err)
{
	/* A reader such as head has all that it wants. */
	if (!display->error || display->error == -EPIPE)
		return 0;
	return sf_fail(err, display->error, "cannot write standard output: %s",
		       strerror(-display->error));
}

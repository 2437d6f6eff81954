/* SPDX-License-Identifier: LGPL-2.1 */
/* What --stream and --live put on standard output. */
#ifndef SF_CMD_DISPLAY_H
#define SF_CMD_DISPLAY_H

#include "output/report/report.h"
#include "output/script/script.h"
#include "record/capture/consumer.h"
#include "record/plan/options.h"

/* It must not move. A zeroed one shows nothing. */
struct sf_display {
	struct sf_sink *sink; /* NULL once nothing more can be shown */
	const struct sf_record_options *options;
	const struct sf_session *session;
	struct sf_script_options script;
	struct sf_report_options report;
	struct sf_out out;
	bool on_screen;
	u64 began;
	u64 next_table;
	int error;
};

/* Whether the tables take the whole terminal, which needs sf_screen_open(). */
bool sf_display_takes_screen(const struct sf_record_options *options);

/* Release it after a failure too. */
int sf_display_open(struct sf_display *display, const struct sf_record_options *options,
		    struct sf_session *session, struct sf_error *err);
void sf_display_release(struct sf_display *display);

void sf_display_add(struct sf_display *display, struct sf_record *record);
/* Whether it can do without the frames that it has seen, and making it do so. */
bool sf_display_can_forget(const struct sf_display *display);
void sf_display_forget_frames(struct sf_display *display);

/* Whether a table is due, for which the counts should be up to date. */
bool sf_display_wants_counts(const struct sf_display *display);
/* Puts out what is due. With @last, that is everything, and the screen is given back. */
void sf_display_update(struct sf_display *display, const struct sf_status *status, bool last);
/* Fails if standard output has, other than by losing its reader. */
int sf_display_check(const struct sf_display *display, struct sf_error *err);

#endif

/* SPDX-License-Identifier: LGPL-2.1 */
/* From a live recorder to its output: a flight recorder's snapshots, and the file at the end. */
#ifndef SF_CAPTURE_SAVE_H
#define SF_CAPTURE_SAVE_H

#include "record/capture/recorder.h"

/* All but the first two members start as zeros. */
struct sf_saver {
	struct sf_recorder *recorder;
	sf_recorder_finish_fn *finish;
	pid_t writer;	     /* of a snapshot, or 0 */
	bool has_snapshot;   /* the output is one now */
	unsigned int number; /* that the latest earlier snapshot got */
	char suffix[16];
};

/* Whether no snapshot is being written. */
bool sf_saver_is_idle(struct sf_saver *saver);
/* Has a child write one, while the recording goes on. */
void sf_saver_snapshot(struct sf_saver *saver);

/*
 * Writes the output of a recorder that has stopped. If that fails, a spool stays for recover.
 * *@interrupted says that a signal has asked us to end, and is set if one does meanwhile.
 */
int sf_saver_finish(struct sf_saver *saver, bool *interrupted, struct sf_error *err);

#endif

/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * The thread that understands a recording as it goes: it orders the backlog, names and filters the
 * records, and passes those that are kept to the store and the display.
 */
#ifndef SF_CMD_WORKER_H
#define SF_CMD_WORKER_H

#include "record/capture/recorder.h"

struct sf_worker;

/* Reads no record yet. Free it after a failure too, and before the recorder. */
int sf_worker_new(struct sf_worker **result, struct sf_recorder *recorder, struct sf_error *err);
void sf_worker_free(struct sf_worker *worker);

struct sf_consumer *sf_worker_consumer(struct sf_worker *worker);
/* After its end: fails if standard output has, which took nothing from the file. */
int sf_worker_check_display(const struct sf_worker *worker, struct sf_error *err);

#endif

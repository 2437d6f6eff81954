/* SPDX-License-Identifier: LGPL-2.1 */
/* The life of our tracefs instance, which must not outlast a recorder that is killed. */
#ifndef SF_CAPTURE_INSTANCE_H
#define SF_CAPTURE_INSTANCE_H

#include <tracefs.h>

#include "base/error.h"

struct sf_instance {
	struct tracefs_instance *handle;
	int keeper; /* free_buffer: when it is closed, the kernel stops tracing and frees the
		       buffers */
};

/* Makes a new one, with tracing off. */
int sf_instance_create(struct sf_instance *instance, struct sf_error *err);
/* Accepts a zeroed one. */
void sf_instance_release(struct sf_instance *instance);

/* For the files that libtracefs 1.6 has no function for. */
int sf_instance_write(const struct sf_instance *instance, const char *file, const char *text,
		      struct sf_error *err);
int sf_instance_set_option(const struct sf_instance *instance, enum tracefs_option_id option,
			   bool on, struct sf_error *err);

/* Removes the instances that killed recorders have left. It mounts nothing. */
void sf_instance_sweep(void);

#endif

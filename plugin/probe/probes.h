/* SPDX-License-Identifier: LGPL-2.1 */
/* From the name of a probe or a span to the places where programs must be attached. */
#ifndef SF_PROBE_PROBES_H
#define SF_PROBE_PROBES_H

#include "event/catalog.h"
#include "event/event.h"
#include "host/procfs.h"
#include "probe.h"

enum sf_probe_type {
	SF_PROBE_USER,
	SF_PROBE_KERNEL,
	SF_PROBE_TRACEPOINT,
};

struct sf_probe {
	enum sf_probe_type type;
	char *name;    /* the path of its file, the kernel's function, or the tracepoint */
	int fd;	       /* holds that file, which its path may no longer lead to */
	u64 offset;    /* in the file; or the tracepoint's id */
	u64 semaphore; /* likewise; 0 for none */
	struct sf_probe_config config;
};

/* Those of one event. A zeroed one is empty. */
struct sf_probes {
	SF_VEC(struct sf_probe) all;
	SF_VEC(int) fds;
	bool in_library;
	/* In the command's process, one return probe could stand for all the ends. */
	bool may_return;
};

/* Where a file is looked for first. */
struct sf_probe_scope {
	struct sf_ids processes;
	const char *command; /* or NULL */
};

/* Takes from spec->fields the arguments that no probe has. Release @probes after a failure too. */
int sf_probes_find(struct sf_probes *probes, struct sf_event_spec *spec,
		   const struct sf_probe_scope *scope, struct sf_error *err);
void sf_probes_release(struct sf_probes *probes);

/* Appends the USDT probes and the functions of the file at @path. */
int sf_catalog_add_probes(struct sf_catalog *catalog, const char *path, struct sf_error *err);

#endif

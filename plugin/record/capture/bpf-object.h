/* SPDX-License-Identifier: LGPL-2.1 */
/* Loading our BPF objects, with a compiled filter in place of bpf/filter.h's empty one. */
#ifndef SF_CAPTURE_BPF_OBJECT_H
#define SF_CAPTURE_BPF_OBJECT_H

#include <bpf/libbpf.h>

#include "filter/filter.h"

struct sf_bpf {
	struct bpf_object *object;
	SF_VEC(struct bpf_link *) links;
};

/* Opens the ELF image from @start to @end. @config, unless NULL, becomes its whole .rodata. */
int sf_bpf_open(struct sf_bpf *bpf, const char *start, const char *end, const void *config,
		size_t config_size, struct sf_error *err);
/* Without a @filter, every record is kept. */
int sf_bpf_load(struct sf_bpf *bpf, const struct sf_bpf_code *filter, struct sf_error *err);
/* Attaches the program to the hook that its section names, until the detach or the release. */
int sf_bpf_attach(struct sf_bpf *bpf, const char *program, struct sf_error *err);
/*
 * Attaches a program in an sf_* section to @hook. An fentry program's hook must also have been set
 * before the load.
 */
int sf_bpf_attach_to(struct sf_bpf *bpf, const char *program, const char *hook,
		     struct sf_error *err);
void sf_bpf_detach(struct sf_bpf *bpf);
/* Runs a task iterator. What it wrote is in *@data, which the caller frees. */
int sf_bpf_iterate(struct sf_bpf *bpf, const char *program, char **data, size_t *len,
		   struct sf_error *err);
/* Accepts a zeroed one. */
void sf_bpf_release(struct sf_bpf *bpf);

static inline struct bpf_map *sf_bpf_map(const struct sf_bpf *bpf, const char *name)
{
	return bpf_object__find_map_by_name(bpf->object, name);
}

static inline struct bpf_program *sf_bpf_program(const struct sf_bpf *bpf, const char *name)
{
	return bpf_object__find_program_by_name(bpf->object, name);
}

#endif

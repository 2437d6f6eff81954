/* SPDX-License-Identifier: LGPL-2.1 */
/* An output that replaces its target only when it is whole and on the disk. */
#ifndef SF_BASE_OUTFILE_H
#define SF_BASE_OUTFILE_H

#include "base/location.h"

#define SF_OLD_SUFFIX ".old"

struct sf_outfile {
	const char *label;     /* the path as it was typed, or "standard output" */
	struct sf_location at; /* for "-", only its st is set */
	bool in_place;	       /* "-", a pipe or a device: there is nothing to replace */
	/* If set, the commit keeps the file that it replaces, with this after its name. */
	const char *keep_as;
	bool kept;	    /* and there was one */
	int fd;		    /* from the open to the commit; else -1 */
	bool awaits_reader; /* for other threads: the open is waiting */
	/* If set, where it is written before it gets its name; on the same file system. */
	const struct sf_location *draft;
	struct sf_location temp;
};

/*
 * Settles where @path, which must outlive @file, will be written, and fails if it cannot be.
 * Nothing is left there yet. Release it after a failure too.
 */
int sf_outfile_prepare(struct sf_outfile *file, const char *path, struct sf_error *err);
/* Likewise for the name of @beside, which is not written in place, with @suffix after it. */
int sf_outfile_prepare_beside(struct sf_outfile *file, const struct sf_outfile *beside,
			      const char *suffix, struct sf_error *err);
/* Accepts a zeroed one. */
void sf_outfile_release(struct sf_outfile *file);

static inline void sf_outfile_release_on_exit(struct sf_outfile *file)
{
	sf_outfile_release(file);
}

/* Sets fd, unless it is set. For a named pipe this waits for a reader. */
int sf_outfile_open(struct sf_outfile *file, struct sf_error *err);
/* Syncs and closes it, and gives it its name. It can then be opened again. */
int sf_outfile_commit(struct sf_outfile *file, struct sf_error *err);
/* Closes and removes what has been written since the open. It can then be opened again. */
void sf_outfile_discard(struct sf_outfile *file);
/* Opens a file without a name for what will become the output: beside it, or else in TMPDIR. */
int sf_outfile_open_scratch(const struct sf_outfile *file, int *fd, struct sf_error *err);
/* Fills @err for the negative errno @code. */
int sf_outfile_fail(const struct sf_outfile *file, int code, struct sf_error *err);

/* Whether it is written in place, and what goes to @fd would end up among its bytes. */
bool sf_outfile_mixes_with(const struct sf_outfile *file, int fd);
/* Whether the commit would replace the file at @path, either as the output or as the kept one. */
bool sf_outfile_replaces(const struct sf_outfile *file, const char *path);

#endif

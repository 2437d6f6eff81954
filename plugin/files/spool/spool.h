/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * The spool: a directory beside the output, which holds all that "recover" needs to finish a
 * recording without its recorder.
 */
#ifndef SF_SPOOL_SPOOL_H
#define SF_SPOOL_SPOOL_H

#include "base/journal.h"
#include "base/outfile.h"

#define SF_SPOOL_SUFFIX ".spool-"

/* Its files. */
#define SF_MANIFEST	   "manifest"
#define SF_NEW_MANIFEST	   "manifest.new"
#define SF_CHECKPOINTS	   "checkpoints"
#define SF_NEW_CHECKPOINTS "checkpoints.new"
#define SF_DRAFT	   "output" /* a trace.dat, until it is whole */
/* These have a dot and a number after them. */
#define SF_SEGMENT "segment"
#define SF_WRITING "writing" /* a segment that is in the draft; without one, in a finished file */
#define SF_BLOCK   "block"
#define SF_AUX	   "aux" /* the Intel PT trace of the CPU before that number; 0 describes it */

struct sf_spool {
	struct sf_location at;
	int dir;   /* locked while its recorder lives */
	bool keep; /* the release leaves the directory, for recover */
};

struct sf_spool_name {
	char text[32];
};

struct sf_spool_name sf_spool_name(const char *kind, u64 number);

/* Makes a new spool for a recording that will be written to @output. */
int sf_spool_create(struct sf_spool *spool, const struct sf_outfile *output, struct sf_error *err);
/* Takes over the spool at @path. -EBUSY if its recorder is still running. */
int sf_spool_open(struct sf_spool *spool, const char *path, struct sf_error *err);
/*
 * Removes the spool's own files, and its directory if that leaves it empty. Accepts a zeroed one.
 */
void sf_spool_release(struct sf_spool *spool);

static inline void sf_spool_release_on_exit(struct sf_spool *spool)
{
	sf_spool_release(spool);
}

struct sf_found_spools {
	struct sf_found_spool {
		char *path;
		u64 time;
	} * at;
	size_t count;
	size_t room;
};

/*
 * Lists, newest first, the spools beside @beside that have no recorder and that no stranger owns.
 * They are those of the file named @output, or for NULL of any.
 */
void sf_spools_find(struct sf_found_spools *found, const struct sf_location *beside,
		    const char *output);

static inline void sf_found_spools_on_exit(struct sf_found_spools *found)
{
	sf_vec_for_each(spool, found)
		free(spool->path);
	free(found->at);
}

/* Fills @err for a write that gave the negative errno @code. */
int sf_spool_fail(const struct sf_spool *spool, int code, struct sf_error *err);

/* Whether a spool may have a file called @name, which then goes with it. */
bool sf_spool_owns(const char *name);

/* These give a descriptor or a negative errno. The first opens only a regular file, to read. */
int sf_spool_open_file(const struct sf_spool *spool, const char *name);
int sf_spool_create_file(const struct sf_spool *spool, const char *name);

/* Opens a file to read, with its size. -ENOENT leaves @err alone. */
int sf_spool_open_journal(const struct sf_spool *spool, const char *name,
			  struct sf_journal *journal, struct sf_error *err);

struct sf_spool_numbers {
	u64 *at;
	size_t count;
	size_t room;
};

/* Appends the numbers of the files of @kind, and sorts them all. */
void sf_spool_list(const struct sf_spool *spool, const char *kind,
		   struct sf_spool_numbers *numbers);

#endif

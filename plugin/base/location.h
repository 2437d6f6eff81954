/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * A name in a directory that is held open. What is done through it stays in that directory,
 * whatever other users rename or link afterwards.
 */
#ifndef SF_BASE_LOCATION_H
#define SF_BASE_LOCATION_H

#include <sys/stat.h>

#include "base/error.h"

struct sf_location {
	int dir; /* opened with O_PATH */
	char *name;
	char *path;	/* for messages */
	struct stat st; /* of what was there when it was found; st_mode is 0 for nothing */
	bool magic;	/* @name is a link of /proc to an open file, such as /proc/self/fd/1 */
};

/*
 * Follows @path to its last name, which need not exist. Two kinds of symbolic link are refused:
 * those that fs.protected_symlinks bars, whether or not it is set; and for root, another user's
 * link to a file that is not that user's. The message of an error is only its cause.
 */
int sf_location_find(struct sf_location *at, const char *path, struct sf_error *err);
/* Makes @at the name of @beside, followed by @suffix. Both give 0 or a negative errno. */
int sf_location_beside(struct sf_location *at, const struct sf_location *beside,
		       const char *suffix);
/* Likewise, followed by @infix and six random letters. */
int sf_location_unique(struct sf_location *at, const struct sf_location *beside, const char *infix);
/* Accepts a zeroed one, and one that was not found. */
void sf_location_release(struct sf_location *at);

static inline void sf_location_release_on_exit(struct sf_location *at)
{
	sf_location_release(at);
}

/* As open(2), with mode 0600, but follows no link made since. Gives a negative errno on failure. */
int sf_location_open(const struct sf_location *at, int flags);
/* Opens a file that has no name, in the same directory. */
int sf_location_open_unnamed(const struct sf_location *beside);

/* The path of @name in the same directory, for the caller to free. */
char *sf_location_path_of(const struct sf_location *beside, const char *name);

/* Whether @uid is ours, root's, or that of the user who ran sudo. */
bool sf_uid_is_trusted(uid_t uid);
/* Whether a stranger has put the file there, in a directory such as /tmp. */
bool sf_location_is_planted(const struct sf_location *at);

/* Under sudo, gives the new file @fd to the user who ran sudo. */
void sf_give_to_caller(int fd);

#endif

/* SPDX-License-Identifier: LGPL-2.1 */
/* Opening a file whose path, or whose directory, a traced program controls. */
#ifndef SF_SYMBOLS_OPEN_H
#define SF_SYMBOLS_OPEN_H

#include <stdbool.h>
#include <sys/stat.h>

/*
 * Opens @path to read if it is a regular file with something in it, and never blocks. Else -1.
 * A path below /proc/PID/root or /proc/self/fd/N is in a container, and no link or ".." leaves
 * that.
 */
int sf_open_regular(const char *path, struct stat *st);
/* Looks @path up in the same way, and gives an O_PATH descriptor for whatever is there. */
int sf_open_path(const char *path);

/*
 * As sf_open_regular() for a name in /tmp, where anyone can put a link. A stranger's is not
 * followed, and sets *@warned; the warning comes only if that was false.
 */
int sf_open_regular_in_tmp(const char *path, struct stat *st, bool *warned);

#endif

/* SPDX-License-Identifier: LGPL-2.1 */
/* Opening a file whose path, or whose directory, a traced program controls. */
#ifndef SF_SYMBOLS_OPEN_H
#define SF_SYMBOLS_OPEN_H

#include <sys/stat.h>

/*
 * Opens @path to read if it is a regular file with something in it, and never blocks. Else -1.
 * A path below /proc/PID/root or /proc/self/fd/N is in a container, and no link or ".." leaves
 * that.
 */
int sf_open_regular(const char *path, struct stat *st);

/* Likewise for a name in /tmp, where anyone can put a link: a stranger's is not followed. */
int sf_open_regular_in_tmp(const char *path, struct stat *st);

#endif

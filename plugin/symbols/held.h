/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * Descriptors for the files that running processes have mapped, and for their containers' roots.
 * The thread that drains the rings takes them while the process lives, and a machine uses them.
 */
#ifndef SF_SYMBOLS_HELD_H
#define SF_SYMBOLS_HELD_H

#include "symbols/machine.h"

/* "/proc/self/fd/N", or empty for nothing. */
struct sf_held_path {
	char text[32];
};

struct sf_held *sf_held_new(void);
void sf_held_free(struct sf_held *held);

/* Holds the file behind @map, if its process still has it. */
void sf_held_add_file(struct sf_held *held, const struct sf_mmap *map);
/* Holds the root of @pid, unless that is ours. */
struct sf_held_path sf_held_add_root(struct sf_held *held, u32 pid);

u64 sf_held_file_key(const char *path, const struct sf_build_id *id, u64 inode);
u64 sf_held_root_key(const char *path);

/* The path holds until sf_held_expire(). */
struct sf_held_path sf_held_find(struct sf_held *held, u64 key);
/* Notes that the file or root was still in use at @time, by CLOCK_MONOTONIC. */
void sf_held_touch(struct sf_held *held, u64 key, u64 time);
/* Closes what has been neither added nor in use since @time. */
void sf_held_expire(struct sf_held *held, u64 time);

#endif

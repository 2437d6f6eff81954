/* SPDX-License-Identifier: LGPL-2.1 */
/* Where files are kept by build id, and separate debug files. */
#ifndef SF_SYMBOLS_DEBUG_FILE_H
#define SF_SYMBOLS_DEBUG_FILE_H

#include "symbols/binary.h"

#define SF_SYSTEM_DEBUG_DIR "/usr/lib/debug"

/* In each function, @root is a directory that stands for "/", or "". NULL means not found. */

/* The path that @entry ("elf", "debug", "vdso" or "kallsyms") has in perf's cache, to be freed. */
char *sf_perf_cache_path(const char *symfs, const struct sf_build_id *id, const char *entry);
struct sf_binary *sf_perf_cache_open(const char *symfs, const struct sf_build_id *id,
				     const char *entry);

/* Passes @binary on if it has the build id @id, and else frees it. Accepts NULL. */
struct sf_binary *sf_binary_with_id(struct sf_binary *binary, const struct sf_build_id *id);

struct sf_binary *sf_debug_file_by_id(const char *root, const struct sf_build_id *id);
/* The debug file of @binary, which was at @path: by its build id, its debuglink or its path. */
struct sf_binary *sf_debug_file_find(const char *root, const char *path,
				     const struct sf_binary *binary);

#endif

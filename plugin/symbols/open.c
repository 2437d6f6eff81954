// SPDX-License-Identifier: LGPL-2.1
#include "symbols/open.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include "base/location.h"

/* How much of @path names a container's root, or 0. */
static int root_length(const char *path)
{
	int len = 0;

	if (sscanf(path, "/proc/%*[0-9]/root/%n", &len) < 0 || !len)
		sscanf(path, "/proc/self/fd/%*[0-9]/%n", &len);
	return len;
}

static int find_in_root(const char *path, int root_len, int flags)
{
	sf_cleanup(free) char *prefix = sf_strndup(path, root_len);
	sf_cleanup(close) int root = open(prefix, O_PATH | O_CLOEXEC);
	struct open_how how = {
		.flags = O_PATH | O_CLOEXEC | flags,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
	};

	return root < 0 ? -1 : (int)syscall(SYS_openat2, root, path + root_len, &how, sizeof(how));
}

/*
 * Reopens the O_PATH descriptor @found for reading, and closes it. Opening a device can have side
 * effects, so the path is not looked up again. Files of /proc that block, such as kmsg, have size
 * 0.
 */
static int reopen(int found, struct stat *st)
{
	sf_cleanup(free) char *path = NULL;
	int fd = -1;

	if (found >= 0 && !fstat(found, st) && S_ISREG(st->st_mode) && st->st_size > 0) {
		path = sf_format("/proc/self/fd/%d", found);
		fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	}
	close_on_exit(&found);
	return fd;
}

int sf_open_path(const char *path)
{
	int root_len = root_length(path);

	return root_len ? find_in_root(path, root_len, 0) : open(path, O_PATH | O_CLOEXEC);
}

int sf_open_regular(const char *path, struct stat *st)
{
	return reopen(sf_open_path(path), st);
}

int sf_open_regular_in_tmp(const char *path, struct stat *st, bool *warned)
{
	sf_cleanup(sf_location_release) struct sf_location at = { 0 };
	int root_len = root_length(path);
	struct sf_error err;

	if (root_len)
		return reopen(find_in_root(path, root_len, O_NOFOLLOW), st);
	if (!sf_location_find(&at, path, &err))
		return reopen(sf_location_open(&at, O_PATH), st);
	if (S_ISLNK(at.st.st_mode) && !*warned)
		sf_warn("%s is not read: %s", path, err.text);
	*warned |= S_ISLNK(at.st.st_mode);
	return -1;
}

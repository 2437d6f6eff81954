// SPDX-License-Identifier: LGPL-2.1
/*
 * Preloaded into the recorder. Just before its MISHAP_AT-th call that changes a file, it prints the
 * time. It then dies of SIGKILL, or with MISHAP_FULL has every write from there on find the disk
 * full. With MISHAP_NAME, only calls on a file with that in its name are counted.
 */
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

static long calls;
static bool full;

static void count(const char *name)
{
	struct timespec now;
	char line[64];

	if (!strstr(name, getenv("MISHAP_NAME") ?: "") ||
	    __atomic_add_fetch(&calls, 1, __ATOMIC_RELAXED) !=
		    strtol(getenv("MISHAP_AT") ?: "", NULL, 10))
		return;
	clock_gettime(CLOCK_MONOTONIC, &now);
	syscall(SYS_write, STDERR_FILENO, line,
		snprintf(line, sizeof(line), "mishap at %ld%09ld\n", (long)now.tv_sec,
			 now.tv_nsec));
	if (!getenv("MISHAP_FULL"))
		kill(getpid(), SIGKILL);
	full = true;
}

static bool is_refused(int fd)
{
	char link[32], path[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (readlink(link, path, sizeof(path) - 1) < 0 || !strstr(path, ".spool-"))
		return false;
	count(strrchr(path, '/'));
	errno = ENOSPC;
	return full;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
ssize_t write(int fd, const void *bytes, size_t len)
{
	return is_refused(fd) ? -1 : syscall(SYS_write, fd, bytes, len);
}

ssize_t pwritev64(int fd, const struct iovec *parts, int nr_parts, off64_t at)
{
	return is_refused(fd) ? -1 : syscall(SYS_pwritev, fd, parts, nr_parts, at, 0);
}

int renameat(int from_dir, const char *from, int to_dir, const char *to)
{
	count(from);
	return (int)syscall(SYS_renameat2, from_dir, from, to_dir, to, 0);
}

int unlinkat(int dir, const char *name, int flags)
{
	count(name);
	return (int)syscall(SYS_unlinkat, dir, name, flags);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

// SPDX-License-Identifier: LGPL-2.1
/*
 * Comes before the real trace-cmd in $PATH, since that has no hook for subcommands. It execs either
 * trace-cmd-sample-filter or the real trace-cmd.
 */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "launcher/self.h"

/* Where the launcher's package moves the real program. */
#define DIVERTED "trace-cmd.distrib"

/* Shells leave a descriptor this high alone. */
#define FIRST_SCRIPT_FD 200
#define MAX_SCRIPTS	16

/*
 * is_real() recognises another launcher by this ELF note, which linkers put in a program's first
 * page and strip keeps. Every version must carry the same name.
 */
#define MARK "trace-cmd sample-filter launcher"
static const struct {
	Elf32_Nhdr header;
	char name[(sizeof(MARK) + 3) & ~3UL];
} note __attribute__((used, section(".note.launcher"), aligned(4))) = {
	.header = { .n_namesz = sizeof(MARK), .n_type = NT_VERSION },
	.name = MARK,
};

/*
 * These verbs need the formatter plugin, and start no workload that would inherit
 * TRACEEVENT_PLUGIN_DIR.
 */
static const char *const printing_verbs[] = { "report", "hist", "options", "check-events" };

static bool prints_events(const char *verb)
{
	for (size_t i = 0; i < sizeof(printing_verbs) / sizeof(*printing_verbs); i++)
		if (!strcmp(verb, printing_verbs[i]))
			return true;
	return false;
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/*
 * A wrapper script named trace-cmd may exec a launcher again, which would loop. So each script that
 * is run stays open at FIRST_SCRIPT_FD or above, and this returns false for one that is already
 * open there. Unlike a variable, that leaves the environment as it was.
 */
static bool take_turn(int script, const struct stat *file)
{
	struct stat other;

	for (int fd = FIRST_SCRIPT_FD; fd < FIRST_SCRIPT_FD + MAX_SCRIPTS; fd++) {
		if (fstat(fd, &other))
			return dup2(script, fd) == fd;
		if (is_same_file(file, &other))
			break;
	}
	return false;
}

/* A program that cannot be read cannot be told from a launcher, and is passed over. */
static bool is_real(const char *path)
{
	struct stat file;
	char head[4096];
	ssize_t len;
	bool real;
	int fd;

	if (access(path, X_OK) || stat(path, &file) || !S_ISREG(file.st_mode))
		return false;
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	len = read(fd, head, sizeof(head));
	if (len >= SELFMAG && !memcmp(head, ELFMAG, SELFMAG))
		real = !memmem(head, len, note.name, sizeof(MARK));
	else
		real = len > 0 && take_turn(fd, &file);
	close(fd);
	return real;
}

static bool find_in(char path[PATH_MAX], const char *dir, int dir_len, const char *name)
{
	return snprintf(path, PATH_MAX, "%.*s%s%s", dir_len, dir, dir_len ? "/" : "", name) <
		       PATH_MAX &&
	       is_real(path);
}

static int find_real(char path[PATH_MAX])
{
	const char *dir = getenv("PATH") ?: _PATH_STDPATH, *end;

	if (sf_beside_self(path, "", DIVERTED))
		return -1;
	if (is_real(path))
		return 0;
	do {
		end = strchrnul(dir, ':');
		if (find_in(path, dir, (int)(end - dir), "trace-cmd") ||
		    find_in(path, dir, (int)(end - dir), DIVERTED))
			return 0;
		dir = end + 1;
	} while (*end);
	fputs("error: the real trace-cmd is not in PATH; install it (apt install trace-cmd)\n",
	      stderr);
	return -1;
}

int main(int argc, char **argv)
{
	const char *verb = argc > 1 ? argv[1] : "";
	char path[PATH_MAX];

	/* SF_PLUGIN_DIR is empty when the formatter lies where libtraceevent looks anyway. */
	if (SF_PLUGIN_DIR[0] && prints_events(verb)) {
		if (sf_beside_self(path, SF_PLUGIN_DIR, ""))
			return 127;
		setenv("TRACEEVENT_PLUGIN_DIR", path, 0);
	}
	if (!strcmp(verb, "sample-filter")) {
		if (sf_beside_self(path, "", "trace-cmd-sample-filter"))
			return 127;
		argv++;
	} else if (find_real(path)) {
		return 127;
	}
	execv(path, argv);
	fprintf(stderr, "error: cannot run %s: %s\n", path, strerror(errno));
	return 127;
}

// SPDX-License-Identifier: LGPL-2.1
#include "symbols/jit.h"

#include "base/file.h"
#include "base/location.h"
#include "symbols/open.h"

#define MAX_MAP_SIZE (1024 * 1024 * 1024UL)

/* So many bytes tell a file that has grown from one that was written anew. */
#define OVERLAP 128

struct sf_jit {
	SF_VEC(char *) texts; /* which the functions' names point into */
	struct sf_ranges functions;
	long uid; /* of its process, if that was running here; else -1 */
	struct sf_jit_writer writer;
	bool warned;
	size_t offset; /* after the last whole line that was read */
	u64 overlap;   /* a hash of the bytes before that */
	size_t size;   /* of what was read, with any half line */
};

/* One reading of a map. */
struct reading {
	struct sf_jit *jit;
	bool to_end;
	bool gained;
};

/* Each line is "START SIZE name", the numbers in hexadecimal. */
static void parse(struct sf_jit *jit, char *rest)
{
	char *line;

	while ((line = strsep(&rest, "\n"))) {
		char *after_start, *after_size;
		u64 start = strtoull(line, &after_start, 16);
		u64 size = strtoull(after_start, &after_size, 16);

		if (after_size != after_start && *after_size == ' ' && after_size[1])
			sf_ranges_add(&jit->functions, start, start + size, after_size + 1);
	}
}

static void forget(struct sf_jit *jit)
{
	sf_vec_for_each(text, &jit->texts)
		free(*text);
	sf_ranges_release(&jit->functions);
	jit->functions = (struct sf_ranges){ 0 };
	jit->texts.count = jit->offset = jit->size = 0;
}

static u64 hash_before(int fd, size_t offset)
{
	char bytes[OVERLAP];
	size_t len = sf_min(offset, OVERLAP);
	ssize_t got = pread(fd, bytes, len, (off_t)(offset - len));

	return sf_hash_bytes(bytes, sf_max(got, 0));
}

static void read_lines(struct reading *reading, int fd, size_t size)
{
	struct sf_jit *jit = reading->jit;
	sf_cleanup(free) char *text = NULL;
	const char *newline;
	size_t whole;
	ssize_t got;

	if (jit->offset && hash_before(fd, jit->offset) != jit->overlap)
		forget(jit);
	if (size <= jit->size)
		return;
	text = sf_alloc(1, size - jit->offset + 1);
	got = pread(fd, text, size - jit->offset, (off_t)jit->offset);
	newline = got > 0 ? memrchr(text, '\n', got) : NULL;
	whole = newline ? newline + 1 - text : 0;
	if (got <= 0 || (!whole && !reading->to_end))
		return;
	jit->size = jit->offset + (reading->to_end ? (size_t)got : whole);
	text[jit->size - jit->offset] = '\0';
	jit->offset += whole;
	jit->overlap = hash_before(fd, jit->offset);
	parse(jit, text);
	*sf_vec_add(&jit->texts) = sf_take(text);
	reading->gained = true;
}

/* Returns whether there is such a file. */
static bool read_map(struct reading *reading, const char *root, u32 pid)
{
	sf_cleanup(free) char *path = sf_format("%s/tmp/perf-%u.map", root, pid);
	struct sf_jit *jit = reading->jit;
	struct stat st;
	sf_cleanup(close) int fd = sf_open_regular_in_tmp(path, &st, &jit->warned);
	bool foreign;

	if (fd < 0)
		return false;
	foreign = jit->uid >= 0 && st.st_uid != jit->uid && !sf_uid_is_trusted(st.st_uid);
	if (!foreign && (u64)st.st_size <= MAX_MAP_SIZE) {
		read_lines(reading, fd, st.st_size);
		return true;
	}
	if (!jit->warned && foreign)
		sf_warn("%s belongs to user %u, and its process does not, so its names are not used",
			path, st.st_uid);
	else if (!jit->warned)
		sf_warn("%s is over 1 GiB, so its names are not used", path);
	jit->warned = true;
	return true;
}

/* The last number of the line @key in the status of @pid, or -1. */
static long last_in_status(u32 pid, const char *key)
{
	sf_cleanup(free) char *status = sf_read_line("/proc/%u/status", pid);
	char *line = status ? strstr(status, key) : NULL;

	if (!line)
		return -1;
	*strchrnul(++line, '\n') = '\0';
	line = strrchr(line, '\t');
	return line ? strtol(line, NULL, 10) : -1;
}

u32 sf_inner_pid(u32 pid)
{
	long inner = last_in_status(pid, "\nNStgid:");

	return sf_max(inner, 0);
}

/* A process in a container writes to its own /tmp, and names the file after the id that it sees. */
static bool read_contained_map(struct reading *reading)
{
	const struct sf_jit_writer *writer = &reading->jit->writer;
	sf_cleanup(free) char *live_root = sf_format("/proc/%u/root", writer->pid);

	return read_map(reading, writer->root ? writer->root->text : live_root,
			writer->inner_pid ?: writer->pid);
}

struct sf_jit *sf_jit_new(const struct sf_machine_options *options,
			  const struct sf_jit_writer *writer)
{
	struct sf_jit *jit = sf_new(struct sf_jit);

	jit->writer = *writer;
	/* The last of a task's four user ids is the one that its new files get. */
	jit->uid =
		options->this_boot && !options->symfs ? last_in_status(writer->pid, "\nUid:") : -1;
	if (options->this_boot && !writer->inner_pid)
		jit->writer.inner_pid = sf_inner_pid(writer->pid);
	return jit;
}

void sf_jit_free(struct sf_jit *jit)
{
	if (!jit)
		return;
	forget(jit);
	free(jit->texts.at);
	free(jit);
}

bool sf_jit_read(struct sf_jit *jit, const struct sf_machine_options *options, bool to_end)
{
	struct reading reading = { jit, to_end };

	if (!(options->symfs && read_map(&reading, options->symfs, jit->writer.pid)) &&
	    !(options->this_boot && read_contained_map(&reading)))
		read_map(&reading, "", jit->writer.pid);
	return reading.gained;
}

bool sf_jit_is_empty(const struct sf_jit *jit)
{
	return !jit->texts.count;
}

const struct sf_range *sf_jit_find(struct sf_jit *jit, u64 addr)
{
	return sf_ranges_find(&jit->functions, addr);
}

// SPDX-License-Identifier: LGPL-2.1
/*
 * The kernel lists its own symbols first and in order, so that part is searched as it is, without
 * parsing. Printing the list takes the kernel longer than all the rest of a short recording, and
 * that part cannot change before the next boot, so a copy is kept in the runtime directory.
 */
#include "symbols/kallsyms.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/file.h"
#include "symbols/open.h"
#include "symbols/ranges.h"

#define MAX_SIZE (512 * 1024 * 1024UL)
#define PAGE	 4096
/* Enough lines to get past the absolute symbols, whose addresses are 0 for everyone. */
#define HEAD_SIZE 2048

struct sf_kallsyms {
	const char *own; /* whole lines, in the copy or in @text */
	size_t own_size;
	bool from_copy;
	char *text; /* the whole list, once it has been read */
	bool parsed_loaded;
	u64 modules;		 /* a hash of which were loaded then, and where */
	bool stale;		 /* @text is older than that */
	char *fresh_text;	 /* the whole list again, if so */
	struct sf_ranges loaded; /* each value is where a line starts */
};

static const char *line_start(const char *text, const char *within)
{
	const char *newline = memrchr(text, '\n', within - text);

	return newline ? newline + 1 : text;
}

static bool names_something(const struct sf_ksym *line)
{
	return line->type && strchr("TtWwDdBbRr", line->type) && line->name[0] != '$';
}

/* Reads the list without any unfinished last line, and returns the size of the kernel's part. */
static size_t read_list(char **text, const char *path)
{
	size_t size;

	if (sf_read_file(path, MAX_SIZE, text, &size))
		return 0;
	size = line_start(*text, strchr(*text, '\0')) - *text;
	(*text)[size] = '\0';
	return line_start(*text, strchrnul(*text, '\t')) - *text;
}

static bool shows_addresses(const struct sf_kallsyms *kallsyms)
{
	const char *own = kallsyms->own;

	return kallsyms->own_size &&
	       sf_ksym_parse(line_start(own, own + kallsyms->own_size - 1)).addr;
}

struct sf_kallsyms *sf_kallsyms_open(const char *path)
{
	struct sf_kallsyms *kallsyms = sf_new(struct sf_kallsyms);

	kallsyms->own_size = read_list(&kallsyms->text, path);
	kallsyms->own = kallsyms->text;
	if (shows_addresses(kallsyms))
		return kallsyms;
	sf_kallsyms_free(kallsyms);
	return NULL;
}

static char *copy_path(void)
{
	sf_cleanup(free) char *boot = sf_read_line("/proc/sys/kernel/random/boot_id");
	const char *directory = geteuid() ? getenv("XDG_RUNTIME_DIR") : "/run";

	if (!boot || !directory)
		return NULL;
	return sf_format("%s/trace-cmd-sample-filter.kallsyms.%s", directory, boot);
}

/* The copy is valid only while /proc/kallsyms shows this user the same addresses. */
static bool starts_like_proc(const char *copy, size_t size)
{
	sf_cleanup(close) int fd = open(SF_PROC_KALLSYMS, O_RDONLY | O_CLOEXEC);
	char head[HEAD_SIZE];

	return fd >= 0 && size > sizeof(head) && read(fd, head, sizeof(head)) == sizeof(head) &&
	       !memcmp(head, copy, sizeof(head));
}

static struct sf_kallsyms *open_copy(const char *path)
{
	struct stat st;
	sf_cleanup(close) int fd = sf_open_regular(path, &st);
	struct sf_kallsyms *kallsyms;
	const char *copy;

	if (fd < 0 || st.st_uid != geteuid() || (u64)st.st_size > MAX_SIZE)
		return NULL;
	copy = mmap(NULL, st.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (copy == MAP_FAILED)
		return NULL;
	kallsyms = sf_new(struct sf_kallsyms);
	kallsyms->own = copy;
	kallsyms->own_size = st.st_size;
	kallsyms->from_copy = true;
	if (copy[st.st_size - 1] == '\n' && starts_like_proc(copy, st.st_size))
		return kallsyms;
	sf_kallsyms_free(kallsyms);
	return NULL;
}

/* The file is its owner's alone, and has no name until it is whole. Failure only costs time. */
static int save_copy(const struct sf_kallsyms *kallsyms, const char *path)
{
	sf_cleanup(free) char *directory = sf_strndup(path, basename(path) - path);
	sf_cleanup(close) int fd = open(directory, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	sf_cleanup(free) char *unnamed = sf_format("/proc/self/fd/%d", fd);

	if (fd < 0 || sf_write_all(fd, kallsyms->own, kallsyms->own_size))
		return -errno;
	unlink(path);
	return linkat(AT_FDCWD, unnamed, AT_FDCWD, path, AT_SYMLINK_FOLLOW) ? -errno : 0;
}

struct sf_kallsyms *sf_kallsyms_running(void)
{
	sf_cleanup(free) char *path = copy_path();
	struct sf_kallsyms *kallsyms = path ? open_copy(path) : NULL;

	if (kallsyms)
		return kallsyms;
	kallsyms = sf_kallsyms_open(SF_PROC_KALLSYMS);
	if (kallsyms && path)
		save_copy(kallsyms, path);
	return kallsyms;
}

void sf_kallsyms_free(struct sf_kallsyms *kallsyms)
{
	if (!kallsyms)
		return;
	if (kallsyms->from_copy)
		munmap((void *)kallsyms->own, kallsyms->own_size);
	sf_ranges_release(&kallsyms->loaded);
	free(kallsyms->fresh_text);
	free(kallsyms->text);
	free(kallsyms);
}

u64 sf_kallsyms_address_of(const struct sf_kallsyms *kallsyms, const char *name)
{
	sf_cleanup(free) char *ending = sf_format(" %s\n", name);
	const char *found = memmem(kallsyms->own, kallsyms->own_size, ending, strlen(ending));

	return found ? sf_ksym_parse(line_start(kallsyms->own, found)).addr : 0;
}

static struct sf_hit hit_of(const struct sf_ksym *line, struct sf_session *session)
{
	sf_cleanup(free) char *name = sf_strndup(line->name, line->len);

	return (struct sf_hit){ sf_demangle(session, name), line->addr };
}

static bool ends_code(const struct sf_ksym *line)
{
	return !strncmp(line->name, "_etext\n", 7) || !strncmp(line->name, "_einittext\n", 11);
}

static bool ends_with(const struct sf_ksym *line, const char *suffix)
{
	size_t len = strlen(suffix);

	return line->len >= len && !memcmp(line->name + line->len - len, suffix, len);
}

/* The linker's names for the edges of a section, which come after a function's at that address. */
static bool is_marker(const struct sf_ksym *line)
{
	return ends_with(line, "_text_start") || ends_with(line, "_text_end");
}

/* Of several names for one address, the last is perf's choice. @after is the line that follows. */
static struct sf_ksym choose_alias(const char *text, const char *after)
{
	struct sf_ksym line = sf_ksym_parse(after = line_start(text, after - 1));

	while (after > text && (is_marker(&line) || line.name[0] == '$')) {
		struct sf_ksym before = sf_ksym_parse(after = line_start(text, after - 1));

		if (before.addr != line.addr && is_marker(&line))
			break;
		line = before;
	}
	return line;
}

struct sf_hit sf_kallsyms_find(const struct sf_kallsyms *kallsyms, struct sf_session *session,
			       u64 addr)
{
	const char *own = kallsyms->own, *low = own, *high = own + kallsyms->own_size;
	struct sf_ksym line;

	/* Lines have no index, and sf_search_first() over bytes would parse more of them. */
	while (low < high) {
		const char *middle = line_start(low, low + (high - low) / 2);

		line = sf_ksym_parse(middle);
		if (line.addr > addr)
			high = middle;
		else
			low = line.end + 1;
	}
	/* The last symbol, such as _end, names no code or data. */
	if (low == own || low == own + kallsyms->own_size)
		return (struct sf_hit){ 0 };
	line = choose_alias(own, low);
	if (!names_something(&line) || ends_code(&line))
		return (struct sf_hit){ 0 };
	return hit_of(&line, session);
}

static int by_address(const void *left, const void *right)
{
	const struct sf_ksym *a = left, *b = right;

	if (a->addr != b->addr)
		return a->addr < b->addr ? -1 : 1;
	return (a->name > b->name) - (a->name < b->name);
}

static bool same_module(const struct sf_ksym *a, const struct sf_ksym *b)
{
	return a->end - a->module == b->end - b->module &&
	       !memcmp(a->module, b->module, a->end - a->module);
}

/* A line reads "NAME SIZE USES USERS STATE ADDRESS", and only the first and the last matter. */
static u64 hash_modules(void)
{
	sf_cleanup(free) char *list = sf_read_line("/proc/modules");
	char *rest = list, *line;
	u64 hash = 0;

	while ((line = strsep(&rest, "\n")))
		hash = sf_hash_mix(hash + sf_hash_bytes(line, strcspn(line, " ")),
				   strtoull(strstr(line, " 0x") ?: "", NULL, 16));
	return hash;
}

bool sf_kallsyms_refresh(struct sf_kallsyms *kallsyms)
{
	if (kallsyms->parsed_loaded && hash_modules() == kallsyms->modules)
		return false;
	kallsyms->stale = true;
	if (!kallsyms->parsed_loaded)
		return false;
	sf_ranges_release(&kallsyms->loaded);
	kallsyms->loaded = (struct sf_ranges){ 0 };
	free(sf_take(kallsyms->fresh_text));
	kallsyms->parsed_loaded = false;
	return true;
}

/* The list has no sizes. A symbol ends at the next, and a module's last one within two pages. */
static void parse_loaded(struct sf_kallsyms *kallsyms)
{
	char **text = kallsyms->stale ? &kallsyms->fresh_text : &kallsyms->text;
	SF_VEC(struct sf_ksym) lines = { 0 };
	size_t own_size;

	kallsyms->parsed_loaded = true;
	kallsyms->modules = hash_modules();
	own_size = *text ? kallsyms->own_size : read_list(text, SF_PROC_KALLSYMS);
	if (!own_size)
		return;
	for (const char *at = *text + own_size; *at;) {
		struct sf_ksym line = sf_ksym_parse(at);

		if (line.module && names_something(&line))
			*sf_vec_add(&lines) = line;
		at = line.end + 1;
	}
	if (lines.at)
		qsort(lines.at, lines.count, sizeof(*lines.at), by_address);
	sf_vec_for_each(line, &lines) {
		const struct sf_ksym *next = line + 1 < lines.at + lines.count ? line + 1 : NULL;
		u64 end = sf_round_up(line->addr + PAGE, PAGE);

		if (next && (next->addr < end || same_module(line, next)))
			end = next->addr;
		sf_ranges_add(&kallsyms->loaded, line->addr, end, line_start(*text, line->name));
	}
	free(lines.at);
}

struct sf_hit sf_kallsyms_find_loaded(struct sf_kallsyms *kallsyms, struct sf_session *session,
				      u64 addr, const struct sf_name **module)
{
	const struct sf_range *range;
	struct sf_ksym line;

	if (!kallsyms->parsed_loaded)
		parse_loaded(kallsyms);
	range = sf_ranges_find(&kallsyms->loaded, addr);
	if (!range)
		return (struct sf_hit){ 0 };
	line = sf_ksym_parse(range->value);
	*module = sf_session_name(session, line.module, line.end - line.module);
	return hit_of(&line, session);
}

void sf_kallsyms_for_each(struct sf_kallsyms *kallsyms, sf_ksym_fn *visit, void *context)
{
	const char *end = kallsyms->own + kallsyms->own_size;
	struct sf_ksym line;

	for (const char *at = kallsyms->own; at < end; at = line.end + 1) {
		line = sf_ksym_parse(at);
		if (!names_something(&line) || ends_code(&line) || is_marker(&line) ||
		    line.end + 1 == end)
			line.type = 0;
		visit(context, &line, 0);
	}
	if (!kallsyms->parsed_loaded)
		parse_loaded(kallsyms);
	sf_vec_for_each(range, &kallsyms->loaded.all) {
		line = sf_ksym_parse(range->value);
		visit(context, &line, range->end);
	}
}

// SPDX-License-Identifier: LGPL-2.1
/* Finds the file that a probe names, and opens it. */
#include <dlfcn.h>
#include <glob.h>

#include "base/file.h"
#include "probe/internal.h"
#include "symbols/open.h"

#define DELETED " (deleted)"

#if defined(__x86_64__)
#define OUR_MACHINE EM_X86_64
#elif defined(__aarch64__)
#define OUR_MACHINE EM_AARCH64
#else
#define OUR_MACHINE EM_NONE
#endif

/* The file so far. @path is as its own processes see it, and @root stands for their "/". */
struct found {
	int fd;
	struct stat st;
	char *path;
	char *root;
};

/* "c", "libc" and "libc.so" all name libc.so.6. */
static bool is_named(const char *path, const char *name)
{
	const char *base = basename(path);
	const char *rests[] = { sf_after(base, name), sf_after(sf_after(base, "lib") ?: "", name) };

	for (size_t i = 0; i < ARRAY_SIZE(rests); i++)
		if (rests[i] &&
		    (!*rests[i] || sf_after(rests[i], strstr(name, ".so") ? "." : ".so")))
			return true;
	return false;
}

static bool try_file(struct found *found, const char *through, const char *path, const char *root)
{
	if (found->fd >= 0)
		return true;
	found->fd = sf_open_regular(through, &found->st);
	if (found->fd < 0)
		return false;
	found->path = sf_strdup(path);
	found->root = root ? sf_strdup(root) : NULL;
	return true;
}

static bool try_ours(struct found *found, const char *path)
{
	sf_cleanup(free) char *real = realpath(path, NULL);

	return try_file(found, path, real ?: path, NULL);
}

static bool is_wanted(const char *path, const char *typed, const char *real)
{
	if (!strchr(typed, '/'))
		return is_named(path, typed);
	return !strcmp(path, typed) || (real && !strcmp(path, real));
}

/* map_files leads to a file that has been deleted or replaced, too. */
static void try_mapped(struct found *found, u32 pid, const char *typed, const char *real)
{
	sf_cleanup(free) char *maps_path = sf_format("/proc/%u/maps", pid);
	sf_cleanup(free) char *root = sf_format("/proc/%u/root", pid);
	sf_cleanup(fclose) FILE *maps = fopen(maps_path, "re");
	sf_cleanup(free) char *line = NULL;
	size_t room = 0;

	while (maps && found->fd < 0 && getline(&line, &room, maps) > 0) {
		char *path = strchr(line, '/'), *rest;
		u64 start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);
		sf_cleanup(free) char *link = NULL;
		sf_cleanup(free) char *rooted = NULL;

		if (!path || rest[strlen(" rw")] != 'x')
			continue;
		*(strstr(path, DELETED "\n") ?: strchrnul(path, '\n')) = '\0';
		if (!is_wanted(path, typed, real))
			continue;
		link = sf_format("/proc/%u/map_files/%llx-%llx", pid, start, end);
		rooted = sf_format("%s%s", root, path);
		if (!try_file(found, link, path, root))
			try_file(found, rooted, path, root);
	}
}

static void release_found(struct found *found)
{
	close_on_exit(&found->fd);
	free(found->path);
	free(found->root);
}

static int try_processes(struct found *found, const char *typed, const struct sf_ids *pids,
			 struct sf_error *err)
{
	sf_cleanup(free) char *real = realpath(typed, NULL);
	int ret = 0;

	sf_vec_for_each(pid, pids) {
		struct found other = { -1 };

		try_mapped(found->fd < 0 ? found : &other, *pid, typed, real);
		if (other.fd >= 0 && !ret &&
		    (other.st.st_ino != found->st.st_ino || other.st.st_size != found->st.st_size))
			ret = sf_fail(
				err, -EINVAL,
				"the target's processes run different files called %s; name one as /proc/%u/root%s, or record them apart",
				typed, *pid, other.path);
		release_found(&other);
	}
	if (pids->count && *typed == '/' && !sf_after(typed, "/proc/")) {
		sf_cleanup(free) char *root = sf_format("/proc/%u/root", pids->at[0]);
		sf_cleanup(free) char *rooted = sf_format("%s%s", root, typed);

		try_file(found, rooted, typed, root);
	}
	return ret;
}

static void try_library_in(struct found *found, const char *directory, const char *name)
{
	sf_cleanup(free) char *pattern = sf_format("%s/{lib,}%s*", directory, name);
	glob_t matches = { 0 };

	/* Backwards, since a libc.so beside libc.so.6 is a script for the linker. */
	if (found->fd < 0 && !glob(pattern, GLOB_BRACE, NULL, &matches))
		for (size_t i = matches.gl_pathc; i--;)
			if (is_named(matches.gl_pathv[i], name) &&
			    strstr(matches.gl_pathv[i], ".so"))
				try_ours(found, matches.gl_pathv[i]);
	globfree(&matches);
}

/* In the directories where the dynamic linker would look for one of ours. */
static void try_library(struct found *found, const char *name)
{
	void *self = dlopen(NULL, RTLD_LAZY);
	sf_cleanup(free) Dl_serinfo *list = NULL;
	Dl_serinfo size;

	if (!dlinfo(self, RTLD_DI_SERINFOSIZE, &size)) {
		list = memcpy(sf_alloc(1, size.dls_size + sizeof(size)), &size, sizeof(size));
		dlinfo(self, RTLD_DI_SERINFO, list);
	}
	for (unsigned int i = 0; list && i < list->dls_cnt; i++)
		try_library_in(found, list->dls_serpath[i].dls_name, name);
	try_library_in(found, "/usr/local/lib", name);
	dlclose(self);
}

static void try_command(struct found *found, const char *name)
{
	sf_cleanup(free) char *path = NULL;

	if (found->fd < 0 && !sf_find_program(name, &path))
		try_ours(found, path);
}

static int find(struct found *found, const char *typed, const struct sf_probe_scope *scope,
		struct sf_error *err)
{
	int ret = try_processes(found, typed, &scope->processes, err);

	if (ret)
		return ret;
	if (strchr(typed, '/'))
		return try_ours(found, typed) ?
			       0 :
			       sf_fail_usage(err, "%s is no file that can be read; check its path",
					     typed);
	if (scope->command && !strcmp(basename(scope->command), typed))
		try_command(found, scope->command);
	try_command(found, typed);
	try_library(found, typed);
	if (found->fd >= 0)
		return 0;
	return sf_fail_usage(
		err,
		"'%s' is not mapped by the target, and is no command in PATH and no library; give its path, as in ./%s",
		typed, typed);
}

static int read_image(struct sf_image *image, const struct found *found, struct sf_error *err)
{
	const struct sf_name *root =
		found->root ? sf_session_str(&image->session, found->root) : NULL;
	GElf_Shdr header;

	image->dsos.session = &image->session;
	image->dso = sf_dsos_get(&image->dsos, &(struct sf_mmap){ .path = found->path }, root);
	image->dso->searched = true;
	image->path = image->dso->key.path->text;
	image->binary = image->dso->binary = sf_binary_open("/proc/self/fd/%d", found->fd);
	if (!image->binary)
		return sf_fail_usage(
			err, "%s is no ELF file; if it is a script, name the program that it runs",
			image->path);
	if (image->binary->header.e_machine != OUR_MACHINE ||
	    image->binary->header.e_ident[EI_CLASS] != ELFCLASS64)
		return sf_fail(
			err, -EOPNOTSUPP,
			"%s cannot be probed: probes work in 64-bit programs of the machine's own kind, on x86 and arm64; sample it with -g instead",
			image->path);
	image->symtab = sf_dso_symtab(&image->dsos, image->dso);
	image->is_go = sf_binary_section(image->binary, ".go.buildinfo", &header) ||
		       sf_binary_section(image->binary, ".gopclntab", &header);
	return 0;
}

static bool is_command(const struct found *found, const char *command)
{
	sf_cleanup(free) char *path = NULL;
	struct stat st;

	return command && found->fd >= 0 && !sf_find_program(command, &path) && !stat(path, &st) &&
	       st.st_dev == found->st.st_dev && st.st_ino == found->st.st_ino;
}

int sf_image_open(struct sf_image *image, const char *typed, const struct sf_probe_scope *scope,
		  struct sf_error *err)
{
	struct found found = { -1 };
	int ret = find(&found, typed, scope, err) ?: read_image(image, &found, err);

	image->typed = typed;
	image->is_command = is_command(&found, scope->command);
	image->fd = found.fd;
	found.fd = -1;
	release_found(&found);
	return ret;
}

void sf_image_release(struct sf_image *image)
{
	if (image->typed)
		close_on_exit(&image->fd);
	sf_dsos_release(&image->dsos);
	sf_session_release(&image->session);
}

u64 sf_image_offset(const struct sf_image *image, u64 address, u32 flag)
{
	sf_vec_for_each(segment, &image->binary->segments) {
		u64 into = address - segment->p_vaddr;

		if (into < segment->p_filesz && segment->p_flags & flag &&
		    segment->p_offset + into < image->binary->size)
			return segment->p_offset + into;
	}
	return 0;
}

struct sf_probe *sf_image_probe(const struct sf_image *image, struct sf_probes *probes, u64 address)
{
	u64 offset = sf_image_offset(image, address, PF_X);
	struct sf_probe *added;

	sf_vec_for_each(probe, &probes->all)
		if (probe->type == SF_PROBE_USER && probe->fd == image->fd &&
		    probe->offset == offset)
			return probe;
	added = sf_vec_add(&probes->all);
	*added = (struct sf_probe){ SF_PROBE_USER, sf_strdup(image->path), image->fd, offset,
				    .config.in_user = true };
	probes->in_library |= strstr(basename(image->path), ".so") != NULL;
	return added;
}

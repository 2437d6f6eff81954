// SPDX-License-Identifier: LGPL-2.1
#include "output/report/source-text.h"

#include "base/file.h"
#include "symbols/open.h"

#define MAX_SIZE (64 * 1024 * 1024UL)

struct source_file {
	char *text;
	SF_VEC(char *) lines;
};

static int open_source(const char *symfs, const char *path, struct stat *st)
{
	sf_cleanup(free) char *below = sf_format("%s/%s", symfs ?: "", path);
	int fd = symfs ? sf_open_regular(below, st) : -1;

	return fd < 0 ? sf_open_regular(path, st) : fd;
}

static struct source_file *load(const char *symfs, const char *path, s64 built)
{
	struct source_file *file = sf_new(struct source_file);
	struct stat st;
	sf_cleanup(close) int fd = open_source(symfs, path, &st);
	size_t len;

	if (fd < 0 || sf_read_fd(fd, MAX_SIZE, &file->text, &len))
		return file;
	if (built && st.st_mtime > built)
		sf_warn("%s is newer than the binary, so the text of its lines may not be what ran",
			path);
	for (char *rest = file->text, *line; (line = strsep(&rest, "\n"));) {
		line[strcspn(line, "\r")] = '\0';
		for (char *tab = line; (tab = strchr(tab, '\t'));)
			*tab = ' ';
		*sf_vec_add(&file->lines) = line + strspn(line, " ");
	}
	return file;
}

const char *sf_source_text(struct sf_source_texts *texts, const struct sf_name *path, u32 line,
			   s64 built)
{
	struct source_file *file = sf_map_get(&texts->files, path->id);

	if (!file) {
		file = load(texts->symfs, path->text, built);
		sf_map_add(&texts->files, path->id, file);
	}
	return line && line <= file->lines.count ? file->lines.at[line - 1] : NULL;
}

static void free_file(void *value)
{
	struct source_file *file = value;

	free(file->text);
	free(file->lines.at);
	free(file);
}

void sf_source_texts_release(struct sf_source_texts *texts)
{
	sf_map_release(&texts->files, free_file);
}

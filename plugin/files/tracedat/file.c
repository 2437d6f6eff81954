// SPDX-License-Identifier: LGPL-2.1
#include "files/tracedat/file.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <zlib.h>

#include "files/tracedat/container.h"
#include "files/tracedat/schema.h"

#define MAX_SECTION	    (1U << 30)
#define MAX_OPTION_SECTIONS 4096
#define MAX_EXTENTS	    (4 * SF_MAX_CPUS)
#define MIN_PAGE	    64
#define FIRST_READ	    (64 * 1024UL)

static void free_buffer(struct sf_dat_buffer *buffer)
{
	free(buffer->data);
}

#define local_buffer __attribute__((cleanup(free_buffer))) struct sf_dat_buffer

static int damaged(struct sf_error *err, const char *what, u64 offset)
{
	return sf_fail(err, -EBADMSG, "%s at offset %llu is damaged", what, offset);
}

static int check_range(const struct sf_dat_file *file, u64 len, u64 offset, struct sf_error *err)
{
	if (offset > file->size || len > file->size - offset)
		return sf_fail(err, -EBADMSG, "it is cut short at offset %llu", file->size);
	return 0;
}

int sf_dat_file_read(const struct sf_dat_file *file, void *to, size_t len, u64 offset,
		     struct sf_error *err)
{
	int ret = check_range(file, len, offset, err);
	ssize_t got = ret ? 0 : TEMP_FAILURE_RETRY(pread(file->fd, to, len, (off_t)offset));

	if (got < 0)
		return sf_fail_errno(err, "reading at offset %llu failed", offset);
	if (!ret && (size_t)got != len)
		return sf_fail(err, -EBADMSG, "it is cut short at offset %llu", offset + got);
	return ret;
}

static void resize(struct sf_dat_buffer *buffer, size_t len)
{
	if (buffer->room <= len) {
		buffer->data = sf_realloc(buffer->data, len + 1, 1);
		buffer->room = len + 1;
	}
	buffer->len = len;
}

static int load(const struct sf_dat_file *file, u64 offset, u64 len, struct sf_dat_buffer *to,
		struct sf_error *err)
{
	int ret = check_range(file, len, offset, err);

	if (ret)
		return ret;
	if (len > MAX_SECTION)
		return damaged(err, "the size of the data", offset);
	resize(to, len);
	return sf_dat_file_read(file, to->data, len, offset, err);
}

int sf_dat_file_unpack(const struct sf_dat_file *file, u64 *offset, size_t limit,
		       struct sf_dat_buffer *to, struct sf_error *err)
{
	local_buffer packed = { 0 };
	u8 sizes[8] = { 0 };
	int ret = sf_dat_file_read(file, sizes, sizeof(sizes), *offset, err);
	uLongf len = sf_dat_load(sizes + 4, 4, file->swap);

	if (!ret)
		ret = load(file, *offset + 8, sf_dat_load(sizes, 4, file->swap), &packed, err);
	if (ret)
		return ret;
	if (len > limit)
		return damaged(err, "the size of the compressed data", *offset);
	resize(to, len);
	if (file->zstd)
		len = ZSTD_decompressDCtx(file->zstd, to->data, len, packed.data, packed.len);
	else if (uncompress(to->data, &len, packed.data, packed.len) != Z_OK)
		len = ~0UL;
	if (len != to->len)
		return damaged(err, "the compressed data", *offset);
	*offset += 8 + packed.len;
	return 0;
}

/* Replaces *@text with a string that has a length of @size bytes in front. */
static void get_text(struct sf_cursor *cur, size_t size, char **text)
{
	u64 len = size == 8 ? sf_cursor_u64(cur) : sf_cursor_u32(cur);
	const char *bytes = sf_cursor_bytes(cur, len);

	free(*text);
	*text = sf_strndup(bytes ? bytes : "", bytes ? len : 0);
}

static void get_header_info(struct sf_dat_file *file, struct sf_cursor *cur)
{
	sf_cleanup(free) char *text = NULL;
	const char *size;

	sf_cursor_string(cur);
	get_text(cur, 8, &text);
	size = strstr(text, " commit;");
	size = size ? strstr(size, "size:") : NULL;
	if (size)
		file->long_size = strtoul(size + strlen("size:"), NULL, 10);
	sf_cursor_string(cur);
	get_text(cur, 8, &text);
}

static void get_system(struct sf_dat_file *file, struct sf_cursor *cur, const char *system)
{
	for (u32 count = sf_cursor_u32(cur); count && !cur->overrun; count--) {
		char *text = NULL, *id;

		get_text(cur, 8, &text);
		id = strstr(text, "\nID: ");
		if (!id) {
			free(text);
			continue;
		}
		*sf_vec_add(&file->formats) = (struct sf_dat_format){
			.system = sf_strndup(system, NAME_MAX),
			.text = text,
			.id = strtoul(id + strlen("\nID: "), NULL, 10),
		};
	}
}

static void get_part(struct sf_dat_file *file, struct sf_cursor *cur, enum sf_dat_id id)
{
	if (id == SF_DAT_HEADER_INFO)
		get_header_info(file, cur);
	else if (id == SF_DAT_FTRACE_EVENTS)
		get_system(file, cur, "ftrace");
	else if (id == SF_DAT_KALLSYMS)
		get_text(cur, 4, &file->kallsyms);
	else if (id == SF_DAT_PRINTK)
		get_text(cur, 4, &file->printk);
	else if (id == SF_DAT_CMDLINES)
		get_text(cur, 8, &file->cmdlines);
	else
		for (u32 count = sf_cursor_u32(cur); count && !cur->overrun; count--)
			get_system(file, cur, sf_cursor_string(cur));
}

/* Reads the rest of @extent, which is an offset and a size, and adds it unless it is empty. */
static int get_extent(struct sf_dat_file *file, struct sf_cursor *cur, struct sf_dat_extent extent,
		      struct sf_error *err)
{
	extent.offset = sf_cursor_u64(cur);
	extent.size = sf_cursor_u64(cur);
	if (cur->overrun || extent.cpu >= SF_MAX_CPUS || extent.page_size < MIN_PAGE ||
	    extent.page_size > SF_DAT_CHUNK_MAX || file->extents.count >= MAX_EXTENTS)
		return damaged(err, "the list of CPUs", cur->origin + cur->pos);
	if (extent.size)
		*sf_vec_add(&file->extents) = extent;
	return 0;
}

static void set_text(char **text, const struct sf_cursor *value)
{
	free(*text);
	*text = sf_strndup(value->size ? (const char *)value->data : "", value->size);
}

/* The options that both versions have. */
static void get_plain_option(struct sf_dat_file *file, enum sf_dat_id id, struct sf_cursor *value)
{
	if (id == SF_DAT_UNAME) {
		set_text(&file->uname, value);
	} else if (id == SF_DAT_CPUCOUNT) {
		file->nr_cpus = sf_cursor_u32(value);
	} else if (id == SF_DAT_DATE || id == SF_DAT_OFFSET) {
		file->time_offset += (u64)strtoll(sf_cursor_string(value), NULL, 0) *
				     (id == SF_DAT_DATE ? NSEC_PER_USEC : 1);
	} else if (id == SF_DAT_TSC2NSEC) {
		file->time_mult = sf_cursor_u32(value);
		file->time_shift = sf_cursor_u32(value) % 64;
	}
}

static int refuse_latency(struct sf_error *err)
{
	return sf_fail(err, -EINVAL, "it holds a latency tracer's text; use trace-cmd report");
}

static const char *add_instance(struct sf_dat_file *file, const char *name)
{
	return *sf_vec_add(&file->instances) = sf_strndup(name, NAME_MAX);
}

/* A list of CPUs may be followed by the size and the text of trace_clock, as in "[local] global".
 */
static void get_clock_v6(struct sf_dat_file *file, u64 offset)
{
	char text[256] = "", name[32];
	const char *chosen;

	if (pread(file->fd, text, sizeof(text) - 1, (off_t)offset + 8) > 0 &&
	    (chosen = strchr(text, '[')) && sscanf(chosen, "[%31[a-z0-9_-]", name) == 1)
		file->clock = sf_strdup(name);
}

static int get_cpus_v6(struct sf_dat_file *file, u64 offset, const char *instance,
		       struct sf_error *err)
{
	struct sf_dat_extent extent = { 0, file->page_size,
					.instance = add_instance(file, instance) };
	const size_t title = sizeof("flyrecord"), before = file->extents.count;
	local_buffer table = { 0 };
	struct sf_cursor cur;
	int ret = load(file, offset, title + file->nr_cpus * 16ULL, &table, err);

	if (ret)
		return ret;
	if (!memcmp(table.data, "latency", strlen("latency")))
		return refuse_latency(err);
	if (memcmp(table.data, "flyrecord", title) != 0)
		return damaged(err, "the list of CPUs", offset);
	cur = sf_cursor_over(table.data + title, table.len - title, offset + title, file->swap);
	for (; !ret && extent.cpu < file->nr_cpus; extent.cpu++)
		ret = get_extent(file, &cur, extent, err);
	if (!file->clock && file->extents.count > before)
		get_clock_v6(file, offset + table.len);
	return ret;
}

static int get_front_v6(struct sf_dat_file *file, struct sf_cursor *cur, struct sf_error *err)
{
	const size_t title = sizeof("options  ");
	int ret = 0;
	u16 id;

	for (int part = SF_DAT_HEADER_INFO; part <= SF_DAT_CMDLINES; part++)
		get_part(file, cur, part);
	file->nr_cpus = sf_cursor_u32(cur);
	if (sf_cursor_left(cur) < title || !memcmp(cur->data + cur->pos, "options  ", title)) {
		sf_cursor_bytes(cur, title);
		while (!ret && (id = sf_cursor_u16(cur))) {
			struct sf_cursor value = sf_cursor_slice(cur, sf_cursor_u32(cur));

			if (id == SF_DAT_BUFFER && !value.overrun) {
				u64 offset = sf_cursor_u64(&value);

				ret = get_cpus_v6(file, offset, sf_cursor_string(&value), err);
			} else if (id != SF_DAT_CPUCOUNT) {
				get_plain_option(file, id, &value);
			}
		}
	}
	if (!ret)
		ret = sf_cursor_check(cur, "the header", err);
	return ret ? ret : get_cpus_v6(file, cur->origin + cur->pos, "", err);
}

static void forget_formats(struct sf_dat_file *file)
{
	sf_vec_for_each(format, &file->formats) {
		free(format->system);
		free(format->text);
	}
	file->formats.count = 0;
}

/* Nothing says how long the front of such a file is, so read more of it until it all parses. */
static int open_v6(struct sf_dat_file *file, u64 start, struct sf_error *err)
{
	local_buffer front = { 0 };
	u64 most = sf_min(file->size - start, MAX_SECTION);

	for (u64 len = FIRST_READ;; len *= 4) {
		int ret = load(file, start, sf_min(len, most), &front, err);
		struct sf_cursor cur = sf_cursor_over(front.data, front.len, start, file->swap);

		if (!ret)
			ret = get_front_v6(file, &cur, err);
		if (!cur.overrun || len >= most)
			return ret;
		forget_formats(file);
		file->extents.count = 0;
		file->time_offset = 0;
	}
}

static int get_section_header(const struct sf_dat_file *file, u64 offset, enum sf_dat_id id,
			      bool *compressed, u64 *size, struct sf_error *err)
{
	u8 header[SF_DAT_SECTION_HEADER_SIZE] = { 0 };
	int ret = sf_dat_file_read(file, header, sizeof(header), offset, err);

	*compressed = sf_dat_load(header + 2, 2, file->swap) & SF_DAT_COMPRESSED;
	*size = sf_dat_load(header + 8, 8, file->swap);
	if (!ret && sf_dat_load(header, 2, file->swap) != id)
		return damaged(err, "the section", offset);
	return ret;
}

static int load_section(const struct sf_dat_file *file, u64 offset, enum sf_dat_id id,
			struct sf_dat_buffer *to, struct sf_cursor *cur, struct sf_error *err)
{
	u64 size, body = offset + SF_DAT_SECTION_HEADER_SIZE;
	bool compressed;
	int ret = get_section_header(file, offset, id, &compressed, &size, err);

	if (!ret)
		ret = compressed ? sf_dat_file_unpack(file, &(u64){ body }, MAX_SECTION, to, err) :
				   load(file, body, size, to, err);
	*cur = sf_cursor_over(to->data, ret ? 0 : to->len, body, file->swap);
	return ret;
}

static int get_part_v7(struct sf_dat_file *file, u64 offset, enum sf_dat_id id,
		       struct sf_error *err)
{
	local_buffer section = { 0 };
	struct sf_cursor cur;
	int ret = load_section(file, offset, id, &section, &cur, err);

	if (ret)
		return ret;
	get_part(file, &cur, id);
	return sf_cursor_check(&cur, "a section", err);
}

static int get_buffer_v7(struct sf_dat_file *file, struct sf_cursor *value, struct sf_error *err)
{
	struct sf_dat_extent extent = { 0 };
	const char *clock;
	u64 size;
	int ret = get_section_header(file, sf_cursor_u64(value), SF_DAT_BUFFER, &extent.compressed,
				     &size, err);

	extent.instance = add_instance(file, sf_cursor_string(value));
	clock = sf_cursor_string(value);
	if (!file->extents.count) {
		free(file->clock);
		file->clock = sf_strdup(clock);
	}
	extent.page_size = sf_cursor_u32(value);
	for (u32 count = sf_cursor_u32(value); !ret && count; count--) {
		extent.cpu = sf_cursor_u32(value);
		ret = get_extent(file, value, extent, err);
	}
	return ret;
}

/* Reads the section of options at *@offset, and leaves there where the next one is. */
static int get_options_v7(struct sf_dat_file *file, u64 *offset, u64 parts[SF_DAT_PARTS],
			  struct sf_error *err)
{
	local_buffer section = { 0 };
	struct sf_cursor cur;
	int ret = load_section(file, *offset, SF_DAT_OPTIONS, &section, &cur, err);

	while (!ret) {
		u16 id = sf_cursor_u16(&cur);
		struct sf_cursor value = sf_cursor_slice(&cur, sf_cursor_u32(&cur));

		if (id == SF_DAT_OPTIONS || value.overrun) {
			*offset = sf_cursor_u64(&value);
			return sf_cursor_check(&value, "the list of options", err);
		}
		if (id >= SF_DAT_HEADER_INFO && id <= SF_DAT_CMDLINES)
			parts[id - SF_DAT_HEADER_INFO] = sf_cursor_u64(&value);
		else if (id == SF_DAT_BUFFER)
			ret = get_buffer_v7(file, &value, err);
		else if (id == SF_DAT_BUFFER_TEXT)
			ret = refuse_latency(err);
		else
			get_plain_option(file, id, &value);
	}
	return ret;
}

static int open_v7(struct sf_dat_file *file, struct sf_cursor *cur, struct sf_error *err)
{
	const char *codec = sf_cursor_string(cur);
	u64 offset, parts[SF_DAT_PARTS] = { 0 };
	int ret;

	sf_cursor_string(cur);
	offset = sf_cursor_u64(cur);
	ret = sf_cursor_check(cur, "the header", err);
	if (!ret && !strcmp(codec, "zstd"))
		file->zstd = ZSTD_createDCtx();
	else if (!ret && strcmp(codec, "zlib") != 0 && strcmp(codec, "none") != 0)
		return sf_fail(
			err, -EPROTONOSUPPORT,
			"it is compressed with '%.20s'; unpack it with trace-cmd convert --compression none",
			codec);
	for (int i = 0; !ret && offset; i++)
		ret = i < MAX_OPTION_SECTIONS ? get_options_v7(file, &offset, parts, err) :
						damaged(err, "the list of options", offset);
	if (!ret && !parts[0])
		return sf_fail(err, -EBADMSG, "it has no header section, so it was never finished");
	for (int i = 0; !ret && i < SF_DAT_PARTS; i++)
		if (parts[i])
			ret = get_part_v7(file, parts[i], SF_DAT_HEADER_INFO + i, err);
	return ret;
}

static int get_header(struct sf_dat_file *file, struct sf_error *err)
{
	u8 head[256];
	size_t len = sf_min(sizeof(head), file->size);
	struct sf_cursor cur = sf_cursor_over(head, len, 0, false);
	const char *version;
	int ret = sf_dat_file_read(file, head, len, 0, err);

	if (ret)
		return ret;
	version = sf_cursor_string(&cur);
	file->big_endian = sf_cursor_u8(&cur);
	file->swap = cur.swap = sf_dat_swaps(file->big_endian);
	file->long_size = sf_cursor_u8(&cur);
	file->page_size = sf_cursor_u32(&cur);
	if (cur.overrun)
		return sf_fail(err, -EBADMSG, "the header is cut short at offset %zu", len);
	if (strncmp(version, SF_DAT_MAGIC, strlen(SF_DAT_MAGIC)) != 0)
		return sf_fail(err, -EINVAL, "it is not a trace.dat");
	version += strlen(SF_DAT_MAGIC);
	if (!strcmp(version, "6"))
		return open_v6(file, cur.pos, err);
	if (!strcmp(version, "7"))
		return open_v7(file, &cur, err);
	return sf_fail(err, -EPROTONOSUPPORT,
		       "it has file version '%.20s'; try trace-cmd convert --file-version 7",
		       version);
}

int sf_dat_file_open(struct sf_dat_file *file, const char *path, struct sf_error *err)
{
	struct stat st;
	int ret;

	*file = (struct sf_dat_file){ .fd = open(path, O_RDONLY | O_CLOEXEC) };
	if (file->fd < 0 || fstat(file->fd, &st))
		return sf_fail(err, -errno, "%s", strerror(errno));
	file->size = st.st_size;
	ret = get_header(file, err);
	if (!ret && file->long_size != 4 && file->long_size != 8)
		return sf_fail(err, -EBADMSG, "its header is damaged: a long has %u bytes",
			       file->long_size);
	return ret;
}

void sf_dat_file_release(struct sf_dat_file *file)
{
	if (file->fd >= 0)
		close(file->fd);
	ZSTD_freeDCtx(file->zstd);
	forget_formats(file);
	free(file->formats.at);
	free(file->extents.at);
	sf_vec_for_each(name, &file->instances)
		free(*name);
	free(file->instances.at);
	free(file->kallsyms);
	free(file->printk);
	free(file->cmdlines);
	free(file->uname);
	free(file->clock);
}

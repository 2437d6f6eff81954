// SPDX-License-Identifier: LGPL-2.1
/* Opens a perf.data, and reads as much as it takes to know its events. */
#include "files/perfdata/source.h"

#include <fcntl.h>

#include "base/file.h"
#include "pt/pt.h"

static void destroy(struct sf_source *source)
{
	struct sf_perfdata *data = container_of(source, struct sf_perfdata, source);

	if (data->delivery.pt)
		sf_pt_free(data->delivery.pt);
	sf_perf_scratch_free(data->delivery.scratch);
	sf_perf_delivery_release(&data->delivery);
	sf_perf_order_free(data->order);
	sf_perf_reader_release(&data->reader);
	sf_perf_header_release(&data->header);
	sf_machine_free(source->machine);
	sf_session_release(&source->session);
	close_on_exit(&data->pipe_copy);
	close_on_exit(&data->fd);
	free(data->aux_info);
	free(data->directory);
	free(data->name);
	free(data);
}

static int open_path(struct sf_perfdata *data, const char *path, struct sf_error *err)
{
	sf_cleanup(free) char *inside = NULL;
	struct stat st;

	if (!strcmp(path, "-")) {
		data->name = sf_strdup("standard input");
		if (isatty(STDIN_FILENO))
			return sf_fail_usage(
				err, "standard input is a terminal; pipe a perf.data into it");
		data->fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3);
	} else {
		data->name = sf_strdup(path);
		if (!stat(path, &st) && S_ISDIR(st.st_mode)) {
			data->directory = sf_strdup(path);
			inside = sf_format("%s/data", path);
		}
		data->fd = open(inside ? inside : path, O_RDONLY | O_CLOEXEC);
	}
	if (data->fd < 0 && inside && errno == ENOENT)
		return sf_fail(err, -EISDIR,
			       "%s is a directory that perf did not write; name a file", path);
	return data->fd < 0 ? sf_fail_errno(err, "cannot read %s", data->name) : 0;
}

static int read_file_header(struct sf_perfdata *data, struct sf_error *err)
{
	struct sf_perf_reader *reader = &data->reader;
	struct stat st;
	int ret =
		reader->seekable ? 0 : sf_perf_reader_make_seekable(reader, &data->pipe_copy, err);

	if (!ret)
		ret = sf_perf_header_read_file(&data->header, reader, err);
	if (ret)
		return ret;
	if (!fstat(reader->fd, &st))
		sf_perf_origin_hash_file(&data->source.session.origin, reader->fd, st.st_size);
	if (data->header.unfinished)
		return 0;
	ret = sf_perf_header_read_features(&data->header, reader, err);
	return ret == -EBADMSG ? sf_perfdata_note_damage(data, ret, reader->end, err) : ret;
}

static int read_header(struct sf_perfdata *data, struct sf_error *err)
{
	int ret = sf_perf_header_read_magic(&data->header, &data->reader, err);

	if (!ret && !data->header.piped)
		ret = read_file_header(data, err);
	if (ret == -EBADMSG)
		return sf_fail(err, ret, "%s is damaged: %s; no sample can be read", data->name,
			       err->text);
	return sf_perfdata_note_damage(data, ret, 0, err);
}

/* A pipe's events, and in any file what it takes to decode Intel PT, come before the first data. */
static int read_preamble(struct sf_perfdata *data, struct sf_error *err)
{
	struct sf_perf_queued item = { 0 };
	const struct sf_perf_record *record = &item.record;

	data->hashing = data->header.piped;
	while (record->type != PERF_RECORD_SAMPLE && record->type != SF_PERF_AUXTRACE) {
		int ret = sf_perfdata_step(data, &item, err);

		if (ret || data->ended)
			return ret;
		sf_perf_origin_find_anchor(record, &data->anchor);
	}
	data->hashing = false;
	return 0;
}

static int check_contents(struct sf_perfdata *data, struct sf_error *err)
{
	if (data->header.counts)
		return sf_fail(
			err, -EINVAL,
			"%s holds the counts of perf stat, not samples; read it with perf stat report",
			data->name);
	if (data->header.directory && !data->directory)
		return sf_fail(err, -EINVAL, "%s is one part of a recording; name its directory",
			       data->name);
	if (!data->header.events.count)
		return sf_perfdata_verdict(data, err) ?:
							sf_fail(err, -EBADMSG,
								"%s ends at offset %llu, before it names an event",
								data->name, data->reader.offset);
	return 0;
}

/* If sample_max_stack is 0, the limit was kernel.perf_event_max_stack. */
static void learn_stack_limit(struct sf_perf_header *header)
{
	sf_cleanup(free) char *line = sf_read_line("/proc/sys/kernel/perf_event_max_stack");
	unsigned long limit = line ? strtoul(line, NULL, 10) : 0;

	sf_vec_for_each(event, &header->events)
		if (!(*event)->attr.sample_max_stack && limit <= UINT16_MAX)
			(*event)->attr.sample_max_stack = limit;
}

/* A file that has lost its end still tells its architecture by the registers that it samples. */
static void learn_arch(struct sf_perf_header *header)
{
	const u64 x86_64_registers = 0xff0fff, arm64_registers = 0x1ffffffff;
	struct sf_origin *origin = &header->session->origin;

	sf_vec_for_each(event, &header->events) {
		u64 mask = (*event)->attr.sample_regs_user;

		if (!origin->arch && (mask == x86_64_registers || mask == arm64_registers)) {
			origin->arch = sf_strdup(mask == x86_64_registers ? "x86_64" : "aarch64");
			origin->long_size = 8;
		}
	}
}

static int make_machine(struct sf_perfdata *data, const char *symfs, struct sf_error *err)
{
	struct sf_machine_options options = { .symfs = symfs };
	struct sf_source *source = &data->source;
	struct stat st;

	if (fstat(data->fd, &st))
		return sf_fail_errno(err, "cannot examine %s", data->name);
	learn_arch(&data->header);
	options.this_boot =
		sf_perf_origin_is_this_boot(&source->session.origin, &data->anchor, &st);
	if (options.this_boot)
		learn_stack_limit(&data->header);
	data->delivery.machine = source->machine = sf_machine_new(&source->session, &options);
	sf_vec_for_each(file, &data->header.file_ids)
		sf_machine_build_id(source->machine, file->path->text, &file->id);
	if (S_ISREG(st.st_mode)) {
		sf_machine_wall_time(source->machine,
				     st.st_mtim.tv_sec * NSEC_PER_SEC + st.st_mtim.tv_nsec);
		source->total = data->directory ? 0 : st.st_size;
	}
	return 0;
}

static int prepare(struct sf_perfdata *data, const char *path,
		   const struct sf_read_options *options, struct sf_error *err)
{
	int ret = open_path(data, path, err);

	if (ret)
		return ret;
	sf_perf_reader_init(&data->reader, data->fd, 0);
	ret = read_header(data, err);
	if (!ret)
		ret = read_preamble(data, err);
	if (!ret)
		ret = check_contents(data, err);
	if (!ret)
		ret = make_machine(data, options->symfs, err);
	if (ret)
		return ret;
	sf_perf_publish_events(&data->header, sf_perfdata_pt_event(data));
	return sf_perfdata_start_pt(data, options->itrace, err);
}

int sf_perfdata_open(const char *path, const struct sf_read_options *options,
		     struct sf_source **source, struct sf_error *err)
{
	struct sf_perfdata *data = sf_new(struct sf_perfdata);
	int ret;

	data->source.mixed_rings = true;
	data->source.read = sf_perfdata_read;
	data->source.destroy = destroy;
	data->fd = data->pipe_copy = -1;
	data->header.session = &data->source.session;
	data->order = sf_perf_order_new();
	data->delivery.header = &data->header;
	data->delivery.scratch = sf_perf_scratch_new();
	ret = prepare(data, path, options, err);
	if (ret)
		destroy(&data->source);
	else
		*source = &data->source;
	return ret;
}

// SPDX-License-Identifier: LGPL-2.1
/*
 * The file is a row of numbers and counted strings in this machine's byte order. One list of its
 * contents serves both directions.
 */
#include "files/spool/manifest.h"

#include <event-parse.h>
#include <fcntl.h>
#include <tracefs.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/out.h"
#include "model/formats.h"
#include "perf/quirks.h"

#define TITLE	 "sample-filter spool "
#define MAGIC	 TITLE "4"
#define MAX_SIZE (256 * 1024UL * 1024)

/* Either writes to @out or reads from @in. Strings that were read point into its bytes. */
struct codec {
	struct sf_out *out;
	struct sf_cursor in;
};

struct head {
	const char *magic, *boot_id, *hostname, *kernel, *arch, *cpuid, *cmdline, *clock;
	u8 id[16];
	u64 start, wall_offset;
	u32 nr_cpus, long_size, nr_events;
};

struct entry {
	const char *name, *unit, *applied, *filter, *system, *format;
	u32 kind, raw;
	struct sf_layout layout;
};

static void code_bytes(struct codec *codec, void *bytes, size_t len)
{
	if (codec->out)
		sf_out_bytes(codec->out, bytes, len);
	else
		sf_cursor_copy(&codec->in, bytes, len);
}

#define code(codec, member) code_bytes(codec, &(member), sizeof(member))

static void code_text(struct codec *codec, const char **text)
{
	u8 present = codec->out && *text;

	code(codec, present);
	if (!codec->out)
		*text = present ? sf_cursor_string(&codec->in) : NULL;
	else if (*text)
		sf_out_bytes(codec->out, *text, strlen(*text) + 1);
}

static void code_head(struct codec *codec, struct head *head)
{
	const char **texts[] = { &head->magic, &head->boot_id, &head->hostname, &head->kernel,
				 &head->arch,  &head->cpuid,   &head->cmdline,	&head->clock };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		code_text(codec, texts[i]);
	code(codec, head->id);
	code(codec, head->start);
	code(codec, head->wall_offset);
	code(codec, head->nr_cpus);
	code(codec, head->long_size);
	code(codec, head->nr_events);
}

static void code_entry(struct codec *codec, struct entry *entry)
{
	const char **texts[] = { &entry->name,	 &entry->unit,	 &entry->applied,
				 &entry->filter, &entry->system, &entry->format };
	struct sf_layout *layout = &entry->layout;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		code_text(codec, texts[i]);
	code(codec, layout->fields);
	code(codec, entry->kind);
	code(codec, entry->raw);
	/* The struct grows with the kernel's headers; the file must not. */
	code_bytes(codec, &layout->attr, PERF_ATTR_SIZE_VER7);
	code(codec, layout->path);
	code(codec, layout->words);
	code(codec, layout->fixed_uid);
	code(codec, layout->uid);
	code(codec, layout->gid);
	code(codec, layout->is_side_band);
	code(codec, layout->ring);
	code(codec, layout->shares_ring);
	code(codec, layout->copies_stack);
	code(codec, layout->waker_stack);
}

static char *boot_id(void)
{
	return sf_read_line("/proc/sys/kernel/random/boot_id");
}

static void write_head(struct codec *codec, const struct sf_manifest *manifest,
		       const struct sf_session *session)
{
	const struct sf_origin *origin = &session->origin;
	sf_cleanup(free) char *boot = boot_id();
	struct head head = {
		MAGIC,
		boot,
		origin->hostname,
		origin->kernel,
		origin->arch,
		origin->cpuid,
		origin->cmdline,
		origin->clock,
		.start = origin->start,
		.wall_offset = manifest->wall_offset,
		.nr_cpus = origin->nr_cpus,
		.long_size = origin->long_size,
		.nr_events = session->events.count,
	};

	memcpy(head.id, origin->id, sizeof(head.id));
	code_head(codec, &head);
}

static void write_entry(struct codec *codec, const struct sf_layout *layout,
			const struct sf_session *session, const struct sf_event *event)
{
	struct entry entry = {
		.name = event->name,
		.unit = event->unit,
		.applied = event->filter,
		.filter = layout->filter,
		.layout = *layout,
		.kind = event->kind,
		.raw = event->raw,
	};

	if (event->tracepoint) {
		entry.system = event->tracepoint->system;
		entry.format = sf_session_format_text(session, event->tracepoint)->text;
	}
	code_entry(codec, &entry);
}

void sf_manifest_encode(const struct sf_manifest *manifest, const struct sf_session *session,
			struct sf_out *out)
{
	struct codec codec = { .out = out };

	write_head(&codec, manifest, session);
	sf_vec_for_each(event, &session->events)
		write_entry(&codec, &manifest->layouts.at[(*event)->index], session, *event);
}

int sf_manifest_write(const struct sf_spool *spool, const struct sf_out *bytes,
		      struct sf_error *err)
{
	int fd = openat(spool->dir, SF_NEW_MANIFEST,
			O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
	int ret = fd < 0 ? -errno : sf_write_all(fd, bytes->data, bytes->len);

	if (fd >= 0 && close(fd) && !ret)
		ret = -errno;
	if (!ret && renameat(spool->dir, SF_NEW_MANIFEST, spool->dir, SF_MANIFEST))
		ret = -errno;
	return ret ? sf_spool_fail(spool, ret, err) : 0;
}

static char *copy_of(const char *text)
{
	return text ? sf_strdup(text) : NULL;
}

static void take_head(struct sf_manifest *manifest, const struct head *head,
		      struct sf_session *session)
{
	sf_cleanup(free) char *boot = boot_id();

	session->origin = (struct sf_origin){
		.hostname = copy_of(head->hostname),
		.kernel = copy_of(head->kernel),
		.arch = copy_of(head->arch),
		.cpuid = copy_of(head->cpuid),
		.cmdline = copy_of(head->cmdline),
		.clock = sf_session_str(session, head->clock ?: "mono")->text,
		.nr_cpus = sf_min(head->nr_cpus, SF_MAX_CPUS),
		.big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__,
		.long_size = head->long_size == 4 ? 4 : 8,
		.start = head->start,
	};
	memcpy(session->origin.id, head->id, sizeof(head->id));
	manifest->this_boot = boot && head->boot_id && !strcmp(boot, head->boot_id);
	manifest->wall_offset = head->wall_offset;
}

static void rehearse_format(void *context)
{
	const struct entry *entry = context;
	struct sf_session session = { 0 };
	struct tep_event *parsed;
	struct sf_error ignored;

	sf_session_add_format(&session, entry->system, entry->format, strlen(entry->format),
			      &parsed, &ignored);
}

static int read_entry(struct sf_manifest *manifest, struct codec *codec, struct sf_session *session,
		      struct sf_error *err)
{
	struct entry entry = { 0 };
	struct sf_event *event;

	code_entry(codec, &entry);
	/* To the parser, a filter that starts with @ would name a file to read. */
	if (codec->in.overrun || (entry.filter && *entry.filter == '@') || !entry.name ||
	    !entry.unit || entry.kind >= SF_KINDS || entry.raw > SF_RAW_IBS_FETCH ||
	    (entry.raw == SF_RAW_TRACEPOINT) != (entry.system && entry.format) ||
	    (entry.raw == SF_RAW_TRACEPOINT && !manifest->live &&
	     !sf_formats_are_safe(rehearse_format, &entry)))
		return sf_fail(err, -EINVAL, "the spool's manifest is damaged at offset %zu",
			       codec->in.pos);
	event = sf_session_add_event(session, entry.name, entry.kind);
	event->unit = sf_session_str(session, entry.unit)->text;
	event->filter = copy_of(entry.applied);
	event->fields = entry.layout.fields;
	event->raw = entry.raw;
	event->quirks = sf_perf_quirks(session->origin.cpuid, session->origin.kernel,
				       entry.raw == SF_RAW_IBS_OP);
	entry.layout.filter = copy_of(entry.filter);
	*sf_vec_add(&manifest->layouts) = entry.layout;
	if (entry.raw != SF_RAW_TRACEPOINT)
		return 0;
	return sf_session_add_format(session, entry.system, entry.format, strlen(entry.format),
				     &event->tracepoint, err);
}

static void add_kernel_strings(struct sf_session *session)
{
	sf_cleanup(free) char *text = tracefs_instance_file_read(NULL, "printk_formats", NULL);

	if (text)
		sf_session_add_strings(session, text, strlen(text));
}

int sf_manifest_read(const struct sf_spool *spool, struct sf_out *bytes, struct sf_error *err)
{
	sf_cleanup(close) int fd = sf_spool_open_file(spool, SF_MANIFEST);
	int ret = fd < 0 ? fd : sf_read_fd(fd, MAX_SIZE, &bytes->data, &bytes->len);
	const char *magic;

	if (ret)
		return sf_fail(err, ret, "cannot read %s/" SF_MANIFEST ": %s", spool->at.path,
			       strerror(-ret));
	magic = bytes->len ? bytes->data + 1 : "";
	if (strncmp(magic, TITLE, strlen(TITLE)) != 0)
		return sf_fail(err, -EINVAL,
			       "%s/" SF_MANIFEST " is damaged, and nothing can be read without it",
			       spool->at.path);
	if (strcmp(magic, MAGIC) != 0)
		return sf_fail(
			err, -EPROTONOSUPPORT,
			"%s is from another release, and is left as it is: it is a '%.40s', and this one reads a '" MAGIC
			"'\n"
			"with the release that recorded it, run: trace-cmd sample-filter recover %s\n"
			"every later release reads the trace.dat that this gives",
			spool->at.path, magic, spool->at.path);
	return 0;
}

int sf_manifest_decode(struct sf_manifest *manifest, const struct sf_out *bytes,
		       struct sf_session *session, struct sf_error *err)
{
	struct codec codec = { .in = sf_cursor_over(bytes->data, bytes->len, 0, false) };
	struct head head = { 0 };
	int ret = 0;

	code_head(&codec, &head);
	if (codec.in.overrun)
		return sf_fail(err, -EINVAL, "the spool's manifest is damaged at offset %zu",
			       codec.in.pos);
	take_head(manifest, &head, session);
	for (u32 i = 0; !ret && i < head.nr_events; i++)
		ret = read_entry(manifest, &codec, session, err);
	if (manifest->this_boot && session->tep)
		add_kernel_strings(session);
	return ret;
}

void sf_manifest_release(struct sf_manifest *manifest)
{
	sf_vec_for_each(layout, &manifest->layouts)
		free(layout->filter);
	free(manifest->layouts.at);
	*manifest = (struct sf_manifest){ 0 };
}

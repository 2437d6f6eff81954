// SPDX-License-Identifier: LGPL-2.1
/*
 * Our trace.dat: the container, its pages, our records, and both printers. Each input is read as a
 * whole file, and as the contents of one, since mutations seldom get past a checksum.
 */
#include <sys/mman.h>

#include "base/file.h"
#include "files/tracedat/container.h"
#include "files/tracedat/schema.h"
#include "files/tracedat/tracedat.h"
#include "output/script/script.h"

#define PAGE 4096

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char printk[] =
	"0xffffffffff000000 : \"sample-filter format=1 id=00000000000000000000000000000000\"\n"
	"0xffffffffff000001 : \"sample-filter-event kind=sample raw=2\"\n"
	"0xffffffffff000002 : \"sample-filter-event kind=trace tracepoint=64\"\n";

static const char kallsyms[] = "ffffffffff000000 t [unknown]\n"
			       "ffffffffff000001 t ibs_op\n"
			       "ffffffffff000002 t demo:probe\n"
			       "ffffffffff000003 d u,401000,10,1,2,1,7,1,2,3\n";

static const char probe[] = "name: probe\nID: 64\nformat:\n"
			    "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
			    "\tfield:__data_loc char[] path;\toffset:8;\tsize:4;\tsigned:0;\n"
			    "\tfield:__rel_loc u16[] list;\toffset:12;\tsize:4;\tsigned:0;\n"
			    "\tfield:void * where;\toffset:16;\tsize:8;\tsigned:0;\n"
			    "\tfield:char rest[];\toffset:24;\tsize:0;\tsigned:0;\n\n"
			    "print fmt: \"%s %pS %s\", __get_str(path), REC->where, REC->rest\n";

static void put(struct sf_out *out, u64 value, size_t size)
{
	sf_dat_store(sf_out_reserve(out, size), value, size, sf_dat_swaps(false));
	out->len += size;
}

static void put_text(struct sf_out *out, size_t size, const char *text, const char *more)
{
	put(out, strlen(text) + strlen(more), size);
	sf_out_printf(out, "%s%s", text, more);
}

static void put_system(struct sf_out *out, const char *name, const char *format)
{
	sf_out_bytes(out, name, strlen(name) + 1);
	put(out, 1, 4);
	put_text(out, 8, format, "");
}

/* A file of version 6 whose one page holds @data, and whose texts end with any string in it. */
static void wrap(struct sf_out *out, const u8 *data, size_t size)
{
	static const char start[] = SF_DAT_MAGIC "6\0\0\10\0\20\0\0header_page";
	const u8 *text = memchr(data, '\n', size);
	sf_cleanup(free) char *more =
		text ? sf_strndup((const char *)text + 1, data + size - text - 1) : sf_strdup("");

	sf_out_bytes(out, start, sizeof(start));
	put(out, 0, 8);
	sf_out_bytes(out, "header_event", sizeof("header_event"));
	put(out, 0, 8);
	put(out, 0, 4);
	put(out, 2, 4);
	put_system(out, SF_DAT_SYSTEM, "\nID: 1\n");
	put_system(out, "demo", probe);
	put_text(out, 4, kallsyms, more);
	put_text(out, 4, printk, more);
	put(out, 0, 8);
	put(out, 1, 4);
	sf_out_bytes(out, "flyrecord", sizeof("flyrecord"));
	put(out, out->len + 16, 8);
	put(out, 16 + size, 8);
	put(out, NSEC_PER_SEC, 8);
	put(out, size, 8);
	sf_out_bytes(out, data, size);
}

static void print_file(const char *path, bool json)
{
	sf_cleanup(sf_source_free) struct sf_source *source = NULL;
	sf_cleanup(sf_sink_free) struct sf_sink *sink = NULL;
	struct sf_out out = { .fd = SF_OUT_MEMORY };
	struct sf_script_options options = { .out = &out, .max_stack = 100 };
	struct sf_error err = { 0 };
	int ret = sf_tracedat_open(path, &source, &err);

	for (int i = 0; i < SF_SCRIPT_CLASSES; i++)
		options.fields[i].added = ~0U;
	if (!ret) {
		sink = (json ? sf_script_json : sf_script_text)(&source->session, &options);
		sink->wants |= SF_HAS_STACK;
		ret = source->read(source, sink, &err);
	}
	/* A failure has a message, and no control character reaches the terminal. */
	if (ret && !err.text[0])
		abort();
	for (size_t i = 0; i < out.len; i++)
		if ((u8)out.data[i] < ' ' && out.data[i] != '\n' && out.data[i] != '\t')
			abort();
	sf_out_release(&out);
}

static void read_bytes(const void *data, size_t size)
{
	sf_cleanup(close) int fd = memfd_create("trace.dat", MFD_CLOEXEC);
	sf_cleanup(free) char *path = sf_format("/proc/self/fd/%d", fd);

	if (fd < 0 || sf_write_all(fd, data, size))
		abort();
	print_file(path, false);
	print_file(path, true);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct sf_out file = { .fd = SF_OUT_MEMORY };

	/* Formats are libtraceevent's to parse, and it is not ours to fuzz. */
	if (!memmem(data, size, "\nID: ", strlen("\nID: ")))
		read_bytes(data, size);
	if (size && size <= PAGE - 16) {
		wrap(&file, data, size);
		read_bytes(file.data, file.len);
	}
	sf_out_release(&file);
	return 0;
}

// SPDX-License-Identifier: LGPL-2.1
#include "files/tracedat/contents.h"

#define LENGTH_SIZE 4
#define BATCH	    (64 * 1024UL)

/* A pass over the dictionary. The first only adds up its length, which the second starts with. */
struct pass {
	const struct sf_dat_contents *contents;
	ZSTD_CCtx *zstd; /* NULL in the first */
	struct sf_out *out;
	struct sf_out text; /* not yet passed on */
	u64 len;
	int error;
};

static int read_text(const struct sf_dat_place *place, struct sf_out *text)
{
	struct sf_out packed = { .fd = SF_OUT_MEMORY };
	int ret = sf_journal_copy(place->segment, place->at, place->size, &packed);

	ret = ret ?: sf_dat_decompress(packed.data, packed.len, text);
	sf_out_release(&packed);
	return ret;
}

static int add_lines(struct sf_dat_contents *contents, struct sf_map *lines,
		     const struct sf_dat_place *place)
{
	struct sf_out text = { .fd = SF_OUT_MEMORY };
	int ret = read_text(place, &text);
	char *rest = *sf_vec_add(&contents->texts) = text.data, *line;

	while (!ret && (line = strsep(&rest, "\n"))) {
		u64 key = strtoull(line, &line, 16);

		if (*line != ' ')
			continue;
		sf_map_remove(lines, key);
		sf_map_add(lines, key, line + 1);
	}
	return ret;
}

static void add_page(struct sf_dat_contents *contents, const struct sf_entry *entry,
		     const struct sf_dat_place *place)
{
	struct sf_dat_cpu *cpu;

	while (contents->cpus.count <= entry->key)
		sf_vec_add(&contents->cpus);
	cpu = &contents->cpus.at[entry->key];
	if (!cpu->pages.count) {
		cpu->first_time = entry->first;
		cpu->size = sizeof(u32); /* for the number of pages */
	}
	*sf_vec_add(&cpu->pages) = *place;
	cpu->size += entry->size;
	cpu->last_time = entry->last;
}

static int add_segment(struct sf_dat_contents *contents, const struct sf_journal *segment)
{
	struct sf_entry entry;
	int ret = 0;

	for (u64 at = 0; !ret && at < segment->size; at += sizeof(entry) + entry.size) {
		struct sf_dat_place place;

		ret = sf_journal_peek(segment, at, &entry);
		if (ret)
			break;
		place = (struct sf_dat_place){
			segment, at, entry.size, { entry.first, entry.last }
		};
		if (entry.type == SF_DAT_CHUNK_PAGE)
			add_page(contents, &entry, &place);
		else if (entry.type == SF_DAT_CHUNK_WORDS)
			*sf_vec_add(&contents->words) = place;
		else if (entry.type < SF_DAT_CHUNK_ABOUT)
			ret = add_lines(contents, &contents->lines[entry.type], &place);
	}
	return ret;
}

static void rename_entry(struct sf_dat_contents *contents, u32 entry, char letter, const char *word,
			 size_t len)
{
	struct sf_out line = { .fd = SF_OUT_MEMORY };

	sf_dat_begin_line(&line, entry, letter);
	sf_out_bytes(&line, word, len);
	sf_map_add(&contents->renamed, entry, sf_out_take(&line));
}

/* Joins an SF_DAT_CHUNK_UNNAMED line to its SF_DAT_CHUNK_NAMED line, if there is one. */
static void name_frame(struct sf_dat_contents *contents, u32 entry, char *unnamed)
{
	u64 key = strtoull(unnamed, &unnamed, 16), ip = strtoull(unnamed, NULL, 16), offset;
	char *dso = sf_map_get(&contents->lines[SF_DAT_CHUNK_NAMED], key), *sym;
	sf_cleanup(free) char *frame = NULL;

	if (!dso)
		return;
	offset = strtoull(dso, &dso, 16);
	sym = *dso ? strchr(++dso, ' ') : NULL;
	if (!sym)
		return;
	frame = sf_format("u,%llx,%llx,%x,%x,0,0", ip, offset, entry - 2, entry - 1);
	rename_entry(contents, entry - 2, 't', dso, sym - dso);
	rename_entry(contents, entry - 1, 't', sym + 1, strlen(sym + 1));
	rename_entry(contents, entry, 'd', frame, strlen(frame));
}

static int by_entry(const void *left, const void *right)
{
	const struct sf_dat_place *a = left, *b = right;

	return (a->words.first > b->words.first) - (a->words.first < b->words.first);
}

int sf_dat_contents_read(struct sf_dat_contents *contents, const struct sf_journal *segments,
			 size_t count)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < count; i++)
		ret = add_segment(contents, &segments[i]);
	if (contents->words.count)
		qsort(contents->words.at, contents->words.count, sizeof(*contents->words.at),
		      by_entry);
	sf_map_for_each(slot, &contents->lines[SF_DAT_CHUNK_UNNAMED])
		name_frame(contents, slot->key, slot->value);
	return ret;
}

void sf_dat_contents_release(struct sf_dat_contents *contents)
{
	sf_vec_for_each(cpu, &contents->cpus)
		free(cpu->pages.at);
	sf_vec_for_each(text, &contents->texts)
		free(*text);
	for (size_t i = 0; i < SF_DAT_CHUNKS; i++)
		sf_map_release(&contents->lines[i], NULL);
	sf_map_release(&contents->renamed, free);
	free(contents->cpus.at);
	free(contents->words.at);
	free(contents->texts.at);
}

static void pass_on(struct pass *pass, ZSTD_EndDirective end)
{
	ZSTD_inBuffer from = { pass->text.data, pass->text.len };
	size_t left = pass->zstd != NULL;

	while (!pass->error && pass->zstd &&
	       (from.pos < from.size || (end == ZSTD_e_end && left))) {
		ZSTD_outBuffer to = { sf_out_reserve(pass->out, BATCH), BATCH };

		left = ZSTD_compressStream2(pass->zstd, &to, &from, end);
		pass->error = ZSTD_isError(left) ? -ENOMEM : 0;
		pass->out->len += to.pos;
	}
	pass->len += pass->text.len;
	pass->text.len = 0;
}

static void end_line(struct pass *pass)
{
	sf_out_char(&pass->text, '\n');
	if (pass->text.len >= BATCH)
		pass_on(pass, ZSTD_e_continue);
}

static void pass_words(struct pass *pass, const struct sf_dat_place *place)
{
	struct sf_out text = { .fd = SF_OUT_MEMORY };
	char *rest, *line;

	pass->error = pass->error ?: read_text(place, &text);
	rest = pass->error ? NULL : text.data;
	for (u32 entry = place->words.first;
	     entry < place->words.end && (line = strsep(&rest, "\n")); entry++) {
		sf_out_str(&pass->text, sf_map_get(&pass->contents->renamed, entry) ?: line);
		end_line(pass);
	}
	sf_out_release(&text);
}

static void pass_functions(struct pass *pass)
{
	const struct sf_map *functions = &pass->contents->lines[SF_DAT_CHUNK_FUNCTIONS];

	sf_map_for_each(slot, functions) {
		sf_out_printf(&pass->text, "%016llx T %s", slot->key, (const char *)slot->value);
		end_line(pass);
	}
	/* libtraceevent matches the highest line at its exact address alone. */
	if (functions->count)
		sf_out_printf(&pass->text, "%016llx T " SF_DAT_NO_NAME "\n", SF_DAT_BASE - 1);
}

/* A reader finds an entry by counting lines, so those that no segment uses get one too. */
static void pass_all(struct pass *pass, const struct sf_dat_encoder *encoder)
{
	u32 next = encoder->nr_preamble;

	sf_out_bytes(&pass->text, encoder->preamble.data, encoder->preamble.len);
	sf_vec_for_each(place, &pass->contents->words) {
		for (; next < place->words.first; next++) {
			sf_dat_begin_line(&pass->text, next, 't');
			sf_out_str(&pass->text, SF_DAT_NO_NAME);
			end_line(pass);
		}
		pass_words(pass, place);
		next = place->words.end;
	}
	pass_functions(pass);
	pass_on(pass, ZSTD_e_end);
}

int sf_dat_contents_dictionary(const struct sf_dat_contents *contents,
			       const struct sf_dat_encoder *encoder, struct sf_out *out)
{
	sf_cleanup(ZSTD_freeCCtx) ZSTD_CCtx *zstd = sf_dat_zstd_new();
	struct pass pass = { contents, .out = out, .text.fd = SF_OUT_MEMORY };
	size_t start = out->len;
	u64 total;

	if (!zstd)
		return -ENOMEM;
	pass_all(&pass, encoder);
	total = LENGTH_SIZE + pass.len;
	if (total > UINT32_MAX)
		pass.error = -EFBIG;
	pass.zstd = zstd;
	ZSTD_CCtx_setPledgedSrcSize(zstd, total);
	sf_out_bytes(out, (char[SF_DAT_SIZES]){ 0 }, SF_DAT_SIZES);
	sf_dat_store(sf_out_reserve(&pass.text, LENGTH_SIZE), pass.len, LENGTH_SIZE, encoder->swap);
	pass.text.len = LENGTH_SIZE;
	pass_all(&pass, encoder);
	sf_dat_store(out->data + start, out->len - start - SF_DAT_SIZES, 4, encoder->swap);
	sf_dat_store(out->data + start + 4, total, 4, encoder->swap);
	sf_out_release(&pass.text);
	return pass.error;
}

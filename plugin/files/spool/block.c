// SPDX-License-Identifier: LGPL-2.1
#include "files/spool/block.h"

struct sf_block *sf_block_new(size_t room)
{
	struct sf_block *block = sf_realloc(NULL, 1, sizeof(*block) + room);

	*block = (struct sf_block){ .room = room };
	return block;
}

int sf_block_write(const struct sf_block *block, const struct sf_spool *spool)
{
	struct sf_spool_name name = sf_spool_name(SF_BLOCK, block->number);
	struct sf_journal file = { sf_spool_create_file(spool, name.text) };
	struct sf_entry entry = { .first = block->number, .last = block->watermark };
	int ret;

	if (file.fd < 0)
		return file.fd;
	ret = sf_journal_append(&file, entry, block->pieces, block->len);
	if (close(file.fd) && !ret)
		ret = -errno;
	if (ret)
		unlinkat(spool->dir, name.text, 0);
	return ret;
}

static bool has_whole_records(struct sf_cursor cur)
{
	while (sf_cursor_left(&cur)) {
		struct perf_event_header header;

		sf_cursor_copy(&cur, &header, sizeof(header));
		if (!header.size || header.size % sizeof(u64))
			return false;
		sf_cursor_bytes(&cur, header.size - sizeof(header));
	}
	return !cur.overrun;
}

static bool has_whole_pieces(struct sf_cursor cur)
{
	while (sf_cursor_left(&cur)) {
		struct sf_piece piece;

		sf_cursor_copy(&cur, &piece, sizeof(piece));
		if (!piece.len || !has_whole_records(sf_cursor_slice(&cur, piece.len)))
			return false;
	}
	return true;
}

int sf_block_read(struct sf_block **block, const struct sf_spool *spool, u64 number,
		  struct sf_error *err)
{
	struct sf_spool_name name = sf_spool_name(SF_BLOCK, number);
	struct sf_out bytes = { .fd = SF_OUT_MEMORY };
	struct sf_journal file;
	struct sf_entry entry;
	int ret = sf_spool_open_journal(spool, name.text, &file, err);

	if (ret)
		return ret;
	ret = sf_journal_next(&file, &(u64){ 0 }, &entry, &bytes);
	close(file.fd);
	if (!ret && (entry.first != number ||
		     !has_whole_pieces(sf_cursor_over(bytes.data, bytes.len, 0, false))))
		ret = -EBADMSG;
	if (!ret) {
		*block = sf_block_new(bytes.len);
		**block = (struct sf_block){ NULL, number, entry.last, 0, bytes.len, bytes.len };
		memcpy((*block)->pieces, bytes.data, bytes.len);
	}
	sf_out_release(&bytes);
	return ret ? sf_fail(err, ret, "%s/%s is damaged", spool->at.path, name.text) : 0;
}

// SPDX-License-Identifier: LGPL-2.1
#include "base/journal.h"

#include <sys/uio.h>
#include <zlib.h>
#include <zstd.h>

#define MAX_UNPACKED (1ULL << 31)

static u32 checksum(const struct sf_entry *entry, const void *bytes)
{
	uLong sum = crc32(0, (const Bytef *)entry, offsetof(struct sf_entry, checksum));

	return entry->size ? crc32(sum, bytes, entry->size) : sum;
}

int sf_journal_append(struct sf_journal *journal, struct sf_entry entry, const void *bytes,
		      size_t len)
{
	size_t done = 0, total = sizeof(entry) + len;

	if (len > UINT32_MAX)
		return -EFBIG;
	entry.size = len;
	entry.checksum = checksum(&entry, bytes);
	/* A write that is cut short says why only when it is tried again. */
	while (done < total) {
		size_t head = sf_min(done, sizeof(entry));
		const struct iovec parts[] = {
			{ (char *)&entry + head, sizeof(entry) - head },
			{ (void *)((uintptr_t)bytes + done - head), len - (done - head) },
		};
		ssize_t more = TEMP_FAILURE_RETRY(pwritev(journal->fd, parts, ARRAY_SIZE(parts),
							  (off_t)(journal->size + done)));

		if (more < 0)
			return -errno;
		done += more;
	}
	__atomic_store_n(&journal->size, journal->size + total, __ATOMIC_RELAXED);
	return 0;
}

static int read_at(const struct sf_journal *journal, u64 at, void *to, size_t len)
{
	ssize_t got = TEMP_FAILURE_RETRY(pread(journal->fd, to, len, (off_t)at));

	return got < 0 ? -errno : (size_t)got == len ? 0 : -EBADMSG;
}

int sf_journal_peek(const struct sf_journal *journal, u64 at, struct sf_entry *entry)
{
	int ret = read_at(journal, at, entry, sizeof(*entry));

	return ret ?: at + sizeof(*entry) + entry->size > journal->size ? -EBADMSG : 0;
}

int sf_journal_copy(const struct sf_journal *journal, u64 at, size_t len, struct sf_out *out)
{
	int ret = read_at(journal, at + sizeof(struct sf_entry), sf_out_reserve(out, len), len);

	out->len += ret ? 0 : len;
	return ret ?: out->error;
}

int sf_journal_next(const struct sf_journal *journal, u64 *at, struct sf_entry *entry,
		    struct sf_out *bytes)
{
	int ret = sf_journal_peek(journal, *at, entry);

	bytes->len = 0;
	ret = ret ?: sf_journal_copy(journal, *at, entry->size, bytes);
	if (ret || checksum(entry, bytes->data) != entry->checksum)
		return ret ?: -EBADMSG;
	*at += sizeof(*entry) + entry->size;
	return 0;
}

int sf_unpack(const void *packed, size_t len, struct sf_out *to)
{
	u64 size = ZSTD_getFrameContentSize(packed, len);

	to->len = 0;
	if (size > MAX_UNPACKED ||
	    ZSTD_decompress(sf_out_reserve(to, size), size, packed, len) != size)
		return -EBADMSG;
	to->len = size;
	to->data[size] = '\0';
	return 0;
}

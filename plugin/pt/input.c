// SPDX-License-Identifier: LGPL-2.1
#include "pt/input.h"

#include "pt/packet.h"

#define WINDOW_SIZE 32768
/* perf pads a buffer with up to this many zeros. Only the next buffer's offset shows how many. */
#define MAX_PADDING 7

void sf_pt_input_release(struct sf_pt_input *input)
{
	free(input->window);
	free(input->queue.at);
}

void sf_pt_input_add(struct sf_pt_input *input, const struct sf_pt_buffer *buffer)
{
	struct sf_pt_buffer *last = &input->current;
	u64 padding;

	if (!buffer->size)
		return;
	if (input->next == input->queue.count)
		input->next = input->queue.count = 0;
	else
		last = &input->queue.at[input->queue.count - 1];
	padding = last->stream_offset + last->size - buffer->stream_offset;
	if (padding <= MAX_PADDING && padding < last->size)
		last->size -= padding;
	*sf_vec_add(&input->queue) = *buffer;
}

static int read_more(struct sf_pt_input *input, struct sf_error *err)
{
	struct sf_pt_buffer *buffer = &input->current;
	size_t kept = sf_pt_input_left(input);
	ssize_t got;

	if (!input->window)
		input->window = sf_alloc(WINDOW_SIZE + SF_PT_SLACK, 1);
	if (kept)
		memmove(input->window, input->pos, kept);
	do {
		got = pread(buffer->fd, input->window + kept,
			    sf_min(buffer->size, WINDOW_SIZE - kept), buffer->file_offset);
	} while (got < 0 && errno == EINTR);
	if (got < 0)
		return sf_fail_errno(err, "cannot read the Intel PT data at offset %llu",
				     buffer->file_offset);
	if (!got)
		return sf_fail(err, -EBADMSG, "the Intel PT data is cut short at offset %llu",
			       buffer->file_offset);
	memset(input->window + kept + got, 0, SF_PT_SLACK);
	input->pos = input->window;
	input->end = input->window + kept + got;
	buffer->size -= got;
	buffer->file_offset += got;
	buffer->stream_offset += got;
	input->end_offset = buffer->stream_offset;
	return 0;
}

/* A full ring stops the trace in mid-packet; it starts again with a PSB, at the next offset. */
static bool restarts(const struct sf_pt_input *input, size_t kept)
{
	return kept && memcmp(input->pos, SF_PT_PSB_BYTES, SF_PT_PSB_SIZE) != 0 &&
	       !memcmp(input->pos + kept, SF_PT_PSB_BYTES, SF_PT_PSB_SIZE);
}

static int next_buffer(struct sf_pt_input *input, bool apart, struct sf_error *err)
{
	size_t kept = sf_pt_input_left(input);
	bool follows;
	int ret;

	input->current = input->queue.at[input->next++];
	input->reference = input->current.reference;
	follows = !input->begun ||
		  (!apart && input->end_offset - input->current.stream_offset <= MAX_PADDING);
	input->begun = true;
	ret = read_more(input, err);
	if (ret)
		return ret;
	if (follows && !restarts(input, kept))
		return SF_PT_FILL_MORE;
	input->pos += kept;
	return SF_PT_FILL_BREAK;
}

int sf_pt_input_fill(struct sf_pt_input *input, bool apart, struct sf_error *err)
{
	if (input->current.size)
		return read_more(input, err) ?: SF_PT_FILL_MORE;
	if (input->next < input->queue.count)
		return next_buffer(input, apart, err);
	if (!sf_pt_input_left(input)) {
		/* A recording by thread may have thousands of streams, few of them alive. */
		free(input->window);
		input->pos = input->end = input->window = NULL;
	}
	return SF_PT_FILL_NONE;
}

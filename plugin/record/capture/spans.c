// SPDX-License-Identifier: LGPL-2.1
#include "record/capture/spans.h"

#include <bpf/bpf.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include "base/file.h"

/* The records in a span are kept back for at most this long, or until they fill this part of the
 * backlog. */
#define LONGEST_WAIT (10 * NSEC_PER_SEC)
#define BACKLOG_PART 2
/* A younger span is taken to be open. An older one is checked each round, and then now and then. */
#define YOUNG	   (20 * NSEC_PER_MSEC)
#define OLD	   NSEC_PER_SEC
#define OLD_ROUNDS 16

struct visit {
	u64 now;
	struct sf_stream *cuts; /* or NULL */
	u64 snapshot;
	u64 oldest; /* start that is waited for */
	struct sf_map left;
};

int sf_span_reader_open(struct sf_span_reader *reader, const struct sf_plan *plan,
			struct sf_backlog *backlog, struct sf_error *err)
{
	if (!sf_record_options_have_spans(plan->options))
		return 0;
	reader->plan = plan;
	reader->stream = sf_backlog_add_stream(backlog, SF_SOURCE_OPEN_SPANS, SF_NO_CPU);
	reader->slots = bpf_map_create(BPF_MAP_TYPE_ARRAY, "span_slots", sizeof(u32),
				       sizeof(struct sf_span_slot), SF_SPAN_SLOTS, NULL);
	return reader->slots < 0 ?
		       sf_fail(err, reader->slots,
			       "cannot make a BPF map for spans: %s; before Linux 5.11, raise ulimit -l",
			       strerror(-reader->slots)) :
		       0;
}

static size_t histograms_size(const struct sf_span_reader *reader)
{
	return sizeof(u64) * SF_BUCKETS * reader->plan->host->nr_cpus;
}

int sf_span_reader_add(struct sf_span_reader *reader, struct sf_sampler *sampler,
		       struct sf_error *err)
{
	void *mapped = mmap(NULL, histograms_size(reader), PROT_READ, MAP_SHARED,
			    bpf_map__fd(sf_bpf_map(&sampler->bpf, "histograms")), 0);

	if (mapped == MAP_FAILED)
		return sf_fail_errno(err, "cannot map the histogram of %s",
				     sampler->plan->spec->name);
	*sf_vec_add(&reader->events) = (struct sf_span_event){ sampler, mapped };
	return 0;
}

void sf_span_reader_release(struct sf_span_reader *reader)
{
	sf_vec_for_each(event, &reader->events)
		munmap((void *)event->histograms, histograms_size(reader));
	free(reader->events.at);
	sf_map_release(&reader->left, NULL);
	if (reader->plan)
		close_on_exit(&reader->slots);
}

/* Of a thread that is blocked, whose line ends "SP IP"; else 0. */
static u64 stack_pointer_of(u32 tid)
{
	sf_cleanup(free) char *line = sf_read_line("/proc/%u/syscall", tid);
	const char *ip = line ? strrchr(line, ' ') : NULL;
	const char *sp = ip ? memrchr(line, ' ', ip - line) : NULL;

	return sp ? strtoull(sp, NULL, 16) : 0;
}

/* No probe sees an exception or a longjmp, but the stack shows it. */
static bool was_left(u32 tid, const struct sf_open_span *span)
{
	u64 word = span->return_address, sp = stack_pointer_of(tid);
	struct iovec to = { &word, sizeof(word) },
		     from = { (void *)(uintptr_t)span->sp, sizeof(word) };

	if (span->return_address)
		process_vm_readv((pid_t)tid, &to, 1, &from, 1, 0);
	return word != span->return_address || (sp > span->sp && sp - span->sp < SF_SAME_STACK);
}

static bool may_unwind(const struct sf_sampler *sampler)
{
	sf_vec_for_each(probe, &sampler->plan->probes->all)
		if (probe->config.may_unwind)
			return true;
	return false;
}

static bool is_left(struct sf_span_reader *reader, struct visit *visit, u32 tid,
		    const struct sf_open_span *span)
{
	u64 age = visit->now - span->start, key = sf_hash_mix(span->start, tid);
	bool due = age > YOUNG && (age < OLD || visit->cuts || !(reader->rounds % OLD_ROUNDS));

	if (!sf_map_get(&reader->left, key) && !(due && was_left(tid, span)))
		return false;
	sf_map_add(&visit->left, key, reader);
	return true;
}

static struct sf_values values_of(struct sf_values v, const struct sf_open_span *span, u64 now)
{
	v.has |= span->has | SF_HAS_TIME | SF_HAS_CPU | SF_HAS_DURATION;
	v.time = now;
	v.duration = now - span->start;
	v.cut = SF_CUT_END;
	memcpy(v.args, span->args, sizeof(v.args));
	return v;
}

static void visit_span(struct sf_span_reader *reader, struct visit *visit,
		       struct sf_sampler *sampler, const struct sf_values *task,
		       const struct sf_open_span *span)
{
	struct sf_note note = {
		{ SF_NOTE_OPEN_SPAN }, sampler->plan->event->index, task->cpu, .time = visit->now
	};
	struct sf_values v = values_of(*task, span, visit->now);
	bool waits = span->start >= reader->wait_from;

	if (may_unwind(sampler) && is_left(reader, visit, task->tid, span)) {
		sampler->counters[task->cpu].failed += visit->cuts && !visit->snapshot;
		return;
	}
	if (waits)
		visit->oldest = sf_min(visit->oldest, span->start);
	reader->gave_up |= !waits && !visit->cuts;
	/* Of those that are waited for too, in case the recording has to be recovered. */
	if (visit->cuts || !waits || v.duration > YOUNG)
		sf_stream_note(reader->stream, note, &v, sizeof(v), NULL, 0);
	note.header.type = SF_NOTE_CUT_SPAN;
	note.time = visit->snapshot ?: visit->now;
	if (visit->cuts)
		sf_stream_note(visit->cuts, note, &v, sizeof(v), NULL, 0);
}

static void visit_thread(struct sf_span_reader *reader, struct visit *visit,
			 struct sf_sampler *sampler, const struct sf_spans_report *report)
{
	for (u32 level = sf_min(report->spans.depth, SF_SPAN_DEPTH); level--;)
		if (report->spans.open[level].start < visit->now &&
		    report->task.cpu < reader->plan->host->nr_cpus)
			visit_span(reader, visit, sampler, &report->task,
				   &report->spans.open[level]);
}

static void visit_all(struct sf_span_reader *reader, struct visit *visit)
{
	sf_vec_for_each(event, &reader->events) {
		sf_cleanup(free) char *data = NULL;
		struct sf_error err;
		size_t len = 0;

		if (sf_bpf_iterate(&event->sampler->bpf, "sf_open_spans", &data, &len, &err))
			sf_warn("spans that had not ended may be missing, with their records: %s",
				err.text);
		for (size_t i = 0; i < len / sizeof(struct sf_spans_report); i++)
			visit_thread(reader, visit, event->sampler,
				     (const struct sf_spans_report *)data + i);
	}
	sf_map_release(&reader->left, NULL);
	reader->left = visit->left;
	reader->rounds++;
}

u64 sf_span_reader_hold(struct sf_span_reader *reader, u64 now, u64 total)
{
	struct visit visit = { now, .oldest = now };

	/* With no other event, there is nothing to keep back. */
	if (!reader->plan || reader->plan->session.events.count == reader->events.count + 1)
		return now;
	if (total - reader->held_bytes > reader->plan->rings.backlog / BACKLOG_PART) {
		reader->wait_from = now - YOUNG;
		reader->held_bytes = total;
	}
	reader->wait_from = sf_max(reader->wait_from, now - sf_min(now, LONGEST_WAIT));
	visit_all(reader, &visit);
	if (now - visit.oldest < OLD / OLD_ROUNDS)
		reader->held_bytes = total;
	return visit.oldest;
}

void sf_span_reader_cut(struct sf_span_reader *reader, struct sf_stream *stream, u64 snapshot)
{
	struct visit visit = { sf_now(), stream, snapshot };

	visit_all(reader, &visit);
	reader->wait_from = visit.now;
}

static void count_event(const struct sf_span_reader *reader, struct sf_span_event *event,
			struct sf_stream *counts, u64 now)
{
	struct sf_note note = { { SF_NOTE_HISTOGRAM },
				event->sampler->plan->event->index,
				.time = now };
	struct sf_bucket changes[SF_BUCKETS];
	u64 sums[SF_BUCKETS] = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < histograms_size(reader) / sizeof(u64); i++)
		sums[i % SF_BUCKETS] += event->histograms[i];
	for (u32 i = 0; i < SF_BUCKETS; i++)
		if (sums[i] > event->written[i])
			changes[count++] = (struct sf_bucket){ i, sums[i] - event->written[i] };
	memcpy(event->written, sums, sizeof(sums));
	if (count)
		sf_stream_note(counts, note, changes, count * sizeof(*changes), NULL, 0);
}

void sf_span_reader_count(struct sf_span_reader *reader, struct sf_stream *counts, u64 now,
			  bool at_once)
{
	if (!at_once && now < reader->next_histogram)
		return;
	reader->next_histogram = now + NSEC_PER_SEC;
	sf_vec_for_each(event, &reader->events)
		count_event(reader, event, counts, now);
}

// SPDX-License-Identifier: LGPL-2.1
#include "cmd/worker.h"

#include "cmd/display.h"
#include "cmd/filters.h"
#include "files/spool/checkpoints.h"
#include "record/capture/code-tables.h"
#include "record/store/store.h"
#include "record/store/trigger.h"

#define CHECKPOINT_INTERVAL (200 * NSEC_PER_MSEC)
/* Raw bytes, which stay in memory until the next checkpoint. */
#define CHECKPOINT_BYTES (16 * 1024 * 1024ULL)
/* Early ones come by the bytes that were kept, so that a small disk still gets some. */
#define FIRST_CHECKPOINT (128 * 1024ULL)
#define BEHIND		 (100 * NSEC_PER_MSEC)
/* Frames are forgotten when so many are of dead processes, or when there are the second many. */
#define DEAD_FRAMES 8192
#define MAX_FRAMES  (512 * 1024UL)
/* After this many bytes of records, the size of a file is looked at again. */
#define SIZE_STEP (16 * 1024ULL)
/* How long debuginfod may send nothing, and how long --stream and --live stand still for it. */
#define MOST_SILENCE	  (5 * NSEC_PER_SEC)
#define MOST_WAIT_IN_VIEW (200 * NSEC_PER_MSEC)

struct sf_worker {
	struct sf_consumer consumer;
	struct sf_recorder *recorder;
	const struct sf_record_options *options;
	u64 created;
	bool is_open;

	struct sf_replay replay;
	struct sf_session *session;
	struct sf_sink input;
	struct sf_filters filters;
	struct sf_sink output;
	struct sf_code_tables tables; /* zeroed if the kernel rules out no code */
	struct sf_trigger trigger;
	struct sf_display display;
	struct sf_store store; /* zeroed without an output */
	struct sf_checkpoints checkpoints;

	u64 now;	      /* no record before this time is still to come */
	u64 next_switch;      /* UINT64_MAX for none */
	u64 kept_bytes;	      /* in all, as the records were in their rings */
	u64 wake_bytes;	      /* at which wake() is to be called */
	u64 checkpoint_bytes; /* at which one is due */
	u64 raw_bytes;	      /* since the last */
	u64 next_checkpoint;
	u64 late_names;
	bool in_snapshot;
	bool stopping;
};

static bool has_store(const struct sf_worker *worker)
{
	return worker->store.session;
}

static int push(struct sf_sink *input, struct sf_record *record, struct sf_error *err)
{
	struct sf_worker *worker = container_of(input, struct sf_worker, input);
	u64 kept = record->event->total.kept;
	int ret;

	if (sf_unlikely(worker->trigger.end) &&
	    (worker->in_snapshot || !sf_trigger_admits(&worker->trigger, record, worker->stopping)))
		return 0;
	ret = sf_pipeline_push(worker->filters.pipeline, record, err);
	if (worker->tables.maps && record->event->total.kept == kept &&
	    (record->kind == SF_KIND_SAMPLE || record->kind == SF_KIND_OFFCPU) &&
	    worker->recorder->plan->events.at[record->event->index].code.code_bits)
		sf_code_tables_note(&worker->tables, record);
	return ret;
}

static void foresee(struct sf_sink *input, struct sf_record *span)
{
	sf_pipeline_foresee(container_of(input, struct sf_worker, input)->filters.pipeline, span);
}

static int keep(struct sf_sink *output, struct sf_record *record, struct sf_error *err)
{
	struct sf_worker *worker = container_of(output, struct sf_worker, output);
	int ret;

	if (worker->display.sink && !worker->in_snapshot)
		sf_display_add(&worker->display, record);
	if (!has_store(worker))
		return 0;
	ret = sf_store_add(&worker->store, record, worker->replay.size, err);
	if (worker->in_snapshot)
		return ret;
	if (sf_unlikely(worker->trigger.left) && sf_trigger_test(&worker->trigger, record)) {
		worker->store.frozen = true;
		worker->replay.alarm = 0;
	}
	worker->kept_bytes += worker->replay.size;
	if (sf_unlikely(worker->kept_bytes >= worker->wake_bytes || worker->store.full))
		worker->replay.alarm = 0;
	return ret;
}

static void take_late_name(void *context, const struct sf_frame *frame)
{
	struct sf_worker *worker = context;

	sf_dat_encode_names(&worker->store.writer.encoder, frame);
	worker->late_names++;
	worker->replay.source.named_late = true;
}

/* The drain goes on meanwhile, and loses nothing while the backlog has room. */
static bool may_wait(void *context, u64 waited, u64 silence)
{
	const struct sf_worker *worker = context;
	const struct sf_recorder *recorder = worker->recorder;

	return sf_backlog_waiting(recorder->backlog) < recorder->plan->rings.backlog / 4 &&
	       silence < MOST_SILENCE && (!worker->options->view || waited < MOST_WAIT_IN_VIEW);
}

static void save(void *context, bool all, struct sf_out *out)
{
	struct sf_worker *worker = context;

	sf_replay_save(&worker->replay, all, out);
	sf_store_save(&worker->store, all, out);
}

static void update_status(struct sf_worker *worker)
{
	struct sf_status *status = &worker->consumer.status, sum = { 0 };

	sf_vec_for_each(event, &worker->session->events) {
		sum.kept += (*event)->total.kept;
		sum.filtered += (*event)->total.filtered;
		sum.lost += sf_event_is_side_band(*event) ? 0 : (*event)->total.lost;
	}
	sf_write_once(status->kept, sum.kept);
	sf_write_once(status->filtered, sum.filtered);
	sf_write_once(status->lost, sum.lost);
	sf_write_once(status->bytes, sf_store_size(&worker->store));
}

/* Makes all that has been taken so far recoverable, and frees the blocks that it came in. */
static int checkpoint(struct sf_worker *worker, struct sf_error *err)
{
	const struct sf_status *status = &worker->consumer.status;
	struct sf_checkpoints *checkpoints = &worker->checkpoints;
	bool all = sf_checkpoints_are_long(checkpoints, 0) &&
		   sf_checkpoints_are_long(checkpoints,
					   sf_machine_size(worker->replay.source.machine));
	int ret;

	worker->next_checkpoint = sf_now() + CHECKPOINT_INTERVAL;
	worker->checkpoint_bytes = 2 * worker->kept_bytes + FIRST_CHECKPOINT;
	worker->raw_bytes = 0;
	if (!worker->replay.saves)
		return 0;
	ret = sf_pipeline_flush(worker->filters.pipeline, err)	     ?:
		      sf_dat_writer_sync(&worker->store.writer, err) ?:
		      sf_checkpoints_add(checkpoints, all, save, worker, err);
	if (ret)
		return ret;
	update_status(worker);
	sf_write_once(worker->consumer.has_saved, status->kept || status->filtered || status->lost);
	sf_backlog_release(worker->recorder->backlog, worker->replay.position.first);
	return 0;
}

static int end_segment(struct sf_worker *worker, u64 time, struct sf_error *err)
{
	int ret = sf_pipeline_flush(worker->filters.pipeline, err) ?:
			  sf_store_end(&worker->store, time, err)  ?:
								     checkpoint(worker, err);

	if (!ret)
		sf_store_trim(&worker->store);
	return ret;
}

/* Ends the segment that a file will end with. */
static int end_last_segment(struct sf_worker *worker, u64 time, struct sf_error *err)
{
	sf_machine_name_late(worker->replay.source.machine);
	return end_segment(worker, time, err);
}

static int publish(struct sf_worker *worker, u64 time, bool last, struct sf_error *err)
{
	return sf_store_publish(&worker->store, time,
				time + worker->replay.decoder.manifest.wall_offset, last, err);
}

static int write_file(struct sf_worker *worker, u64 time, struct sf_error *err)
{
	return end_last_segment(worker, time, err)	 ?:
		       publish(worker, time, false, err) ?:
							   sf_store_begin(&worker->store, false, err);
}

static int switch_on_time(struct sf_worker *worker, struct sf_error *err)
{
	u64 time = worker->next_switch, interval = worker->options->switch_time;

	worker->next_switch += interval;
	return write_file(worker, time, err);
}

/* What the last match leaves out makes a hole, so recover must not go on from a later place. */
static int expire_trigger(struct sf_worker *worker, struct sf_error *err)
{
	u64 time = sf_trigger_expire(&worker->trigger);
	int ret = worker->trigger.end ? checkpoint(worker, err) : write_file(worker, time, err);

	worker->store.frozen = worker->trigger.end;
	if (worker->trigger.end) {
		worker->replay.saves = false;
		sf_write_once(worker->consumer.has_enough, true);
	}
	return ret;
}

static bool is_large(const struct sf_worker *worker)
{
	return worker->options->switch_size &&
	       sf_store_open_size(&worker->store) >= worker->options->switch_size;
}

/* Does what is due before a record of @time. */
static int wake(struct sf_replay *replay, u64 time, struct sf_error *err)
{
	struct sf_worker *worker = container_of(replay, struct sf_worker, replay);
	const struct sf_trigger *trigger = &worker->trigger;
	int ret = 0;

	if (!has_store(worker) || worker->in_snapshot)
		return 0;
	time = worker->now = sf_max(worker->now, time);
	if (trigger->deadline && time > trigger->deadline)
		ret = expire_trigger(worker, err);
	while (!ret && time >= worker->next_switch)
		ret = switch_on_time(worker, err);
	if (!ret && is_large(worker) && !worker->stopping)
		ret = write_file(worker, time, err);
	if (!ret && worker->store.full && !trigger->end)
		ret = end_segment(worker, time, err) ?: sf_store_begin(&worker->store, false, err);
	if (!ret && worker->kept_bytes >= worker->checkpoint_bytes)
		ret = checkpoint(worker, err);
	worker->wake_bytes = worker->options->switch_size ? worker->kept_bytes + SIZE_STEP :
							    worker->checkpoint_bytes;
	replay->alarm =
		sf_min(worker->next_switch, trigger->deadline ? trigger->deadline + 1 : UINT64_MAX);
	return ret;
}

static int take_snapshot_note(struct sf_worker *worker, const struct sf_note *note,
			      struct sf_error *err)
{
	struct sf_store *store = &worker->store;
	bool begins = note->header.type == SF_NOTE_SNAPSHOT;
	int ret = 0;

	if (!worker->trigger.end && begins)
		ret = end_last_segment(worker, note->time, err) ?: sf_store_begin(store, true, err);
	else if (!worker->trigger.end)
		ret = sf_pipeline_flush(worker->filters.pipeline, err) ?:
			      sf_store_end(store, note->time, err)     ?:
			      publish(worker, note->time, false, err)  ?:
			      sf_store_begin(store, false, err);
	worker->in_snapshot = begins;
	return ret;
}

static int take_control(struct sf_replay *replay, const struct sf_note *note, struct sf_error *err)
{
	struct sf_worker *worker = container_of(replay, struct sf_worker, replay);

	replay->alarm = 0;
	switch (note->header.type) {
	case SF_NOTE_START:
		if (worker->options->switch_time)
			worker->next_switch = note->time + worker->options->switch_time;
		return 0;
	case SF_NOTE_SWITCH:
		return write_file(worker, note->time, err);
	case SF_NOTE_SNAPSHOT:
	case SF_NOTE_SNAPSHOT_END:
		return take_snapshot_note(worker, note, err);
	case SF_NOTE_STOP:
		worker->stopping = true;
		worker->next_switch = UINT64_MAX;
		return 0;
	default:
		return 0;
	}
}

static void forget_frames_if_due(struct sf_worker *worker)
{
	struct sf_machine *machine = worker->replay.source.machine;
	size_t frames = worker->session->frames.count;
	/* In a single file, a frame that comes back would take a second entry. */
	bool bounded = !has_store(worker) || worker->store.mode != SF_STORE_PLAIN;

	if (!sf_display_can_forget(&worker->display) ||
	    (sf_machine_dead_frames(machine) < sf_max(DEAD_FRAMES, frames / 2) &&
	     !(bounded && frames > MAX_FRAMES)))
		return;
	sf_display_forget_frames(&worker->display);
	sf_dat_encoder_forget_frames(&worker->store.writer.encoder);
	sf_trigger_forget_frames(&worker->trigger);
	sf_pipeline_forget_frames(worker->filters.pipeline);
	sf_machine_forget_frames(machine);
}

/* All records before @watermark have been taken. */
static int end_round(struct sf_worker *worker, u64 watermark, struct sf_error *err)
{
	int ret = wake(&worker->replay, watermark, err);

	sf_machine_age(worker->replay.source.machine, watermark);
	if (worker->tables.maps && !worker->stopping && sf_read_once(worker->recorder->started))
		sf_code_tables_update(&worker->tables, watermark);
	forget_frames_if_due(worker);
	if (!ret && (sf_now() >= worker->next_checkpoint || worker->raw_bytes >= CHECKPOINT_BYTES))
		ret = checkpoint(worker, err);
	if (!ret && sf_display_wants_counts(&worker->display))
		ret = sf_pipeline_flush(worker->filters.pipeline, err);
	update_status(worker);
	sf_display_update(&worker->display, &worker->consumer.status, false);
	if (worker->display.error)
		sf_write_once(worker->consumer.has_enough, true);
	if (!has_store(worker))
		sf_backlog_release(worker->recorder->backlog, worker->replay.position.first);
	return ret || !has_store(worker) ? ret : sf_publisher_check(&worker->store.publisher, err);
}

static int take_backlog(struct sf_worker *worker, struct sf_error *err)
{
	const struct sf_block *block;
	int ret = 0;

	while (!ret && (block = sf_backlog_take(worker->recorder->backlog))) {
		u64 watermark = block->watermark;
		bool advances =
			watermark != worker->replay.order.watermark && watermark != UINT64_MAX;

		worker->raw_bytes += block->len;
		worker->replay.behind =
			sf_now() > block->closed + BEHIND || watermark == UINT64_MAX;
		ret = sf_replay_block(&worker->replay, block, err);
		if (!ret && advances)
			ret = end_round(worker, watermark, err);
	}
	return ret;
}

static int open_worker(struct sf_worker *worker, bool late, struct sf_error *err)
{
	struct sf_recorder *recorder = worker->recorder;
	const struct sf_spool *spool = recorder->output ? &recorder->spool : NULL;
	bool deferred = recorder->plan->aux.spec;
	struct sf_machine_options options = {
		.hurry = late && sf_now() - worker->created < NSEC_PER_SEC,
		.held = recorder->held,
		.named = spool ? take_late_name : NULL,
		.may_wait = may_wait,
		.context = worker,
	};
	int ret;

	worker->is_open = true;
	worker->replay.saves = spool && !deferred;
	ret = sf_replay_open(&worker->replay, &recorder->manifest, deferred ? spool : NULL,
			     &options, err);
	ret = ret ?: sf_display_open(&worker->display, worker->options, worker->session, err);
	ret = ret ?: sf_trigger_open(&worker->trigger, recorder->plan, worker->session, err);
	if (ret)
		return ret;
	worker->output.wants = (spool ? SF_DAT_WANTS : 0) |
			       (worker->display.sink ? worker->display.sink->wants : 0);
	ret = sf_filters_open(&worker->filters, &worker->replay, &worker->output, err);
	if (ret)
		return ret;
	worker->input.wants = worker->output.wants | sf_pipeline_needs(worker->filters.pipeline);
	if (recorder->code_maps.slots)
		worker->tables =
			(struct sf_code_tables){ &recorder->code_maps, &recorder->plan->code_tests,
						 worker->replay.source.machine };
	if (!spool)
		return 0;
	sf_checkpoints_init(&worker->checkpoints, spool);
	sf_store_init(&worker->store, worker->session, recorder->plan, spool, recorder->output,
		      worker->options->quiet ? NULL : sf_report_summary);
	return sf_store_begin(&worker->store, deferred, err);
}

static void warn_of_late_names(const struct sf_worker *worker)
{
	u64 needs = sf_pipeline_needs(worker->filters.pipeline);

	sf_vec_for_each(test, &worker->trigger.tests)
		needs |= *test ? sf_bound_filter_needs(*test) : 0;
	if (worker->late_names && needs & (SF_HAS_FRAME | SF_HAS_STACK))
		sf_warn("%llu addresses of generated code got their names only after a filter had seen them without; to filter on such names, record without that filter, and give it to report or import",
			worker->late_names);
}

/* Only for a filter that the kernel can drop for and cannot decide. */
static void report_places(const struct sf_worker *worker)
{
	sf_vec_for_each(planned, &worker->recorder->plan->events) {
		const struct sf_event *event = worker->session->events.at[planned->event->index];
		/* The totals leave out what was rejected only for a snapshot. */
		u64 here = sf_min(sf_pipeline_rejected(worker->filters.pipeline, event),
				  event->total.filtered);

		if (!worker->options->quiet && (planned->dropping_terms & ~planned->kernel_terms) &&
		    event->total.filtered)
			sf_note("%s: the filter dropped %llu in the kernel and %llu in user space",
				event->name, event->total.filtered - here, here);
	}
}

static int finish(struct sf_worker *worker, struct sf_error *err)
{
	struct sf_recorder *recorder = worker->recorder;
	struct sf_origin *origin = &worker->session->origin;
	int ret;

	origin->cut = !origin->end;
	origin->end = worker->trigger.end ?: origin->end;
	sf_machine_name_late(worker->replay.source.machine);
	for (size_t i = 0; i < recorder->nr_samplers; i++)
		sf_sampler_rejections(&recorder->samplers[i],
				      worker->filters.by_event.at[i].rejected);
	ret = sf_pipeline_flush(worker->filters.pipeline, err);
	update_status(worker);
	sf_display_update(&worker->display, &worker->consumer.status, true);
	sf_trigger_report(&worker->trigger, worker->session);
	warn_of_late_names(worker);
	report_places(worker);
	ret = ret ?: sf_pipeline_finish(worker->filters.pipeline, false, err);
	if (!ret && !has_store(worker) && !worker->options->quiet)
		sf_report_summary(worker->session, NULL);
	if (ret || !has_store(worker))
		return ret;
	worker->replay.saves = !worker->store.unnamed;
	return end_segment(worker, origin->end ?: worker->now, err) ?:
		       publish(worker, origin->end ?: worker->now, true, err);
}

static int run(struct sf_consumer *consumer, bool late, struct sf_error *err)
{
	struct sf_worker *worker = container_of(consumer, struct sf_worker, consumer);
	struct sf_recorder *recorder = worker->recorder;
	int ret = worker->is_open ? 0 : open_worker(worker, late, err);

	if (!ret && recorder->plan->aux.spec)
		ret = sf_replay_spool(&worker->replay, &recorder->spool, err);
	else if (!ret)
		ret = take_backlog(worker, err);
	return ret ?: finish(worker, err);
}

int sf_worker_new(struct sf_worker **result, struct sf_recorder *recorder, struct sf_error *err)
{
	const struct sf_record_options *options = recorder->plan->options;
	struct sf_worker *worker = *result = sf_new(struct sf_worker);

	worker->consumer.run = run;
	worker->consumer.eager = options->view || options->switches || options->overwrite ||
				 recorder->code_maps.slots;
	worker->recorder = recorder;
	worker->options = options;
	worker->replay.sink = &worker->input;
	worker->replay.wake = wake;
	worker->replay.control = take_control;
	worker->session = &worker->replay.source.session;
	worker->input.record = push;
	worker->input.foresee = foresee;
	worker->output.record = keep;
	worker->next_switch = UINT64_MAX;
	worker->checkpoint_bytes = FIRST_CHECKPOINT;
	worker->created = sf_now();
	/* A table that cannot be made must be refused before the command runs. */
	return options->view ? open_worker(worker, false, err) : 0;
}

void sf_worker_free(struct sf_worker *worker)
{
	if (!worker)
		return;
	sf_checkpoints_release(&worker->checkpoints);
	sf_store_release(&worker->store);
	sf_display_release(&worker->display);
	sf_code_tables_release(&worker->tables);
	sf_trigger_release(&worker->trigger);
	sf_filters_release(&worker->filters);
	sf_replay_release(&worker->replay);
	free(worker);
}

struct sf_consumer *sf_worker_consumer(struct sf_worker *worker)
{
	return &worker->consumer;
}

int sf_worker_check_display(const struct sf_worker *worker, struct sf_error *err)
{
	return sf_display_check(&worker->display, err);
}

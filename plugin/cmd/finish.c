// SPDX-License-Identifier: LGPL-2.1
#include "cmd/finish.h"

#include "cmd/filters.h"
#include "files/spool/checkpoints.h"
#include "output/report/report.h"
#include "record/store/store.h"

struct finish {
	const struct sf_spool *spool;
	struct sf_replay replay;
	struct sf_sink input;
	struct sf_filters filters;
	struct sf_sink output;
	struct sf_store store;
	int damaged;
	struct sf_error damage;
};

static int push(struct sf_sink *input, struct sf_record *record, struct sf_error *err)
{
	return sf_pipeline_push(container_of(input, struct finish, input)->filters.pipeline, record,
				err);
}

static void foresee(struct sf_sink *input, struct sf_record *span)
{
	sf_pipeline_foresee(container_of(input, struct finish, input)->filters.pipeline, span);
}

static int keep(struct sf_sink *output, struct sf_record *record, struct sf_error *err)
{
	return sf_store_add(&container_of(output, struct finish, output)->store, record, 0, err);
}

static bool restore(void *context, struct sf_cursor *cur)
{
	struct finish *finish = context;

	return sf_replay_restore(&finish->replay, cur) && sf_store_restore(&finish->store, cur);
}

/* Damage is remembered for the end, since what came before it can still be written. */
static int put_up_with_damage(struct finish *finish, int ret, const struct sf_error *err)
{
	if (ret != -EBADMSG)
		return ret;
	finish->damaged = ret;
	finish->damage = *err;
	return 0;
}

/* An empty file is worth having only of a recording that is known to be whole and empty. */
static bool has_nothing(const struct finish *finish)
{
	const struct sf_session *session = &finish->replay.source.session;

	sf_vec_for_each(event, &session->events)
		if (sf_counts_any(&(*event)->total))
			return false;
	sf_vec_for_each(segment, &finish->store.ended)
		if (finish->store.damaged && segment->journal.size)
			return false;
	return session->origin.cut || finish->store.mode == SF_STORE_SWITCHING;
}

static int take_spool(struct finish *finish, struct sf_error *err)
{
	struct sf_store *store = &finish->store;
	int ret = sf_checkpoints_read(finish->spool, restore, finish, err);

	ret = ret ?: put_up_with_damage(finish, sf_store_load(store, err), err);
	ret = ret ?: sf_store_begin(store, true, err);
	if (!ret && !finish->damaged)
		ret = put_up_with_damage(finish,
					 sf_replay_spool(&finish->replay, finish->spool, err), err);
	return ret ?: sf_pipeline_flush(finish->filters.pipeline, err);
}

static int write_file(struct finish *finish, struct sf_error *err)
{
	struct sf_origin *origin = &finish->replay.source.session.origin;

	origin->cut = !origin->end || finish->damaged;
	if (has_nothing(finish) && finish->damaged)
		return sf_fail(err, -EINVAL, "%s, and nothing comes before that",
			       finish->damage.text);
	if (has_nothing(finish))
		return sf_fail(
			err, -ENODATA,
			"%s holds no samples: its recorder had saved none that are not in a file already; nothing was written, and the spool can be deleted",
			finish->spool->at.path);
	if (origin->cut)
		sf_warn(SF_CUT_OFF_NOTE);
	return sf_pipeline_finish(finish->filters.pipeline, false, err) ?:
		       sf_store_end(&finish->store, UINT64_MAX, err)	?:
		       sf_store_publish(&finish->store, origin->end, 0, true, err);
}

int sf_finish_spool(const struct sf_spool *spool, struct sf_outfile *output, struct sf_error *err)
{
	sf_cleanup(free) struct finish *finish = sf_new(struct finish);
	struct sf_out manifest = { .fd = SF_OUT_MEMORY };
	int ret = sf_manifest_read(spool, &manifest, err);

	finish->spool = spool;
	finish->input = (struct sf_sink){ SF_DAT_WANTS, push, .foresee = foresee };
	finish->output = (struct sf_sink){ SF_DAT_WANTS, keep };
	finish->replay.sink = &finish->input;
	ret = ret   ?:
		      sf_replay_open(&finish->replay, &manifest, spool,
				     &(struct sf_machine_options){ 0 }, err);
	ret = ret ?: sf_filters_open(&finish->filters, &finish->replay, &finish->output, err);
	if (!ret)
		sf_store_init(&finish->store, &finish->replay.source.session, NULL, spool, output,
			      sf_report_summary);
	ret = ret ?: take_spool(finish, err) ?: write_file(finish, err);
	if (!ret && finish->damaged) {
		ret = finish->damaged;
		*err = finish->damage;
	}
	sf_store_release(&finish->store);
	sf_filters_release(&finish->filters);
	sf_replay_release(&finish->replay);
	sf_out_release(&manifest);
	return ret;
}

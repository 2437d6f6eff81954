// SPDX-License-Identifier: LGPL-2.1
#include "symbols/survey.h"

#include "base/search.h"
#include "symbols/debug-info.h"
#include "symbols/kallsyms.h"
#include "symbols/lines.h"
#include "symbols/state.h"

#define KERNEL_HALF  (1ULL << 63)
#define READING_TIME (20 * NSEC_PER_MSEC)
#define MAX_PADDING  64
/* So that one large file does not blur the others in its process. */
#define FILE_RANGES (SF_TABLE_RANGES / 2)

/* Code that could give a frame that the comparisons of stack in @bits match. */
struct mark {
	u64 start;
	u64 end;
	u64 bits;
};

struct sf_survey {
	struct sf_inline_visitor visitor;
	const struct sf_code_tests *tests;
	size_t next_unit;
	SF_VEC(struct mark) marks;
	struct sf_code_ranges ranges; /* by link-time address; empty until it is done */
};

void sf_survey_free(struct sf_survey *survey)
{
	if (!survey)
		return;
	free(survey->marks.at);
	free(survey->ranges.at);
	free(survey);
}

/* @start is not below the last range's. One that starts there too is replaced. */
static void add_range(struct sf_code_ranges *ranges, u64 start, u64 ruled_out)
{
	if (ranges->count && ranges->at[ranges->count - 1].start >= start)
		start = ranges->at[--ranges->count].start;
	if (!ranges->count || ranges->at[ranges->count - 1].ruled_out != ruled_out)
		*sf_vec_add(ranges) = (struct sf_code_range){ start, ruled_out };
}

void sf_code_ranges_coarsen(struct sf_code_ranges *ranges, size_t limit)
{
	size_t step = sf_round_up(ranges->count, limit) / limit, count = ranges->count;

	if (step < 2)
		return;
	ranges->count = 0;
	for (size_t i = 0; i < count; i += step) {
		struct sf_code_range joined = ranges->at[i];

		for (size_t j = i + 1; j < i + step && j < count; j++)
			joined.ruled_out &= ranges->at[j].ruled_out;
		add_range(ranges, joined.start, joined.ruled_out);
	}
}

static u64 judge_name(const struct sf_code_tests *tests, enum sf_type type,
		      const struct sf_name *name)
{
	return sf_code_tests_judge(tests, type, name ? name->text : NULL, name ? name->len : 0);
}

/* Any one name that matches makes a match. */
static u64 judge_function(const struct sf_code_tests *tests, enum sf_type type, struct sf_hit hit)
{
	u64 by_name = judge_name(tests, type, hit.name), by_alias, not_no = 0;

	if (!hit.aliases)
		return by_name;
	by_alias = judge_name(tests, type, hit.aliases);
	for (size_t i = 0; i < tests->count; i++)
		not_no |= SF_NOT_NO(i);
	return (by_name & by_alias) | ((by_name | by_alias) & not_no);
}

static u64 judge_inlined(struct sf_inline_visitor *visitor, const struct sf_name *function)
{
	const struct sf_code_tests *tests = container_of(visitor, struct sf_survey, visitor)->tests;

	return sf_code_tests_bits(tests, SF_TYPE_STACK) &
	       ~judge_name(tests, SF_TYPE_STACK, function);
}

/* A return address can be that of the byte after the function. */
static void add_mark(struct sf_inline_visitor *visitor, u64 start, u64 end, u64 bits)
{
	struct sf_survey *survey = container_of(visitor, struct sf_survey, visitor);

	*sf_vec_add(&survey->marks) = (struct mark){ start, end + 1, bits };
}

static int by_start(const void *left, const void *right)
{
	const struct sf_code_range *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

static size_t first_from(const struct sf_code_ranges *ranges, u64 address)
{
	return sf_search_first(i, ranges->count, ranges->at[i].start >= address);
}

/* Splits @ranges at the edges of the marks, and takes the marks' bits out of what they cover. */
static void apply_marks(struct sf_survey *survey, const struct sf_code_ranges *ranges)
{
	struct sf_code_ranges pieces = { 0 };

	sf_vec_for_each(range, ranges)
		*sf_vec_add(&pieces) = *range;
	if (!pieces.count)
		return;
	sf_vec_for_each(mark, &survey->marks) {
		const u64 edges[] = { mark->start, mark->end };

		for (size_t i = 0; i < ARRAY_SIZE(edges); i++)
			*sf_vec_add(&pieces) = (struct sf_code_range){
				edges[i],
				ranges->at[sf_max(first_from(ranges, edges[i] + 1), 1) - 1]
					.ruled_out
			};
	}
	qsort(pieces.at, pieces.count, sizeof(*pieces.at), by_start);
	sf_vec_for_each(mark, &survey->marks)
		for (size_t i = first_from(&pieces, mark->start);
		     i < pieces.count && pieces.at[i].start < mark->end; i++)
			pieces.at[i].ruled_out &= ~mark->bits;
	sf_vec_for_each(piece, &pieces)
		add_range(&survey->ranges, piece->start, piece->ruled_out);
	free(pieces.at);
}

/*
 * The name can change only where a symbol starts or ends, so the frames' own search is asked there.
 */
static void survey_symbols(struct sf_survey *survey, struct sf_dsos *dsos, struct sf_dso *dso)
{
	u64 of_stack = sf_code_tests_bits(survey->tests, SF_TYPE_STACK);
	struct sf_code_ranges edges = { 0 }, ranges = { 0 };

	sf_vec_add(&edges);
	if (of_stack || sf_code_tests_bits(survey->tests, SF_TYPE_SYM)) {
		const struct sf_symtab *table = sf_dso_symtab(dsos, dso);

		sf_vec_for_each(symbol, &table->symbols) {
			sf_vec_add(&edges)->start = symbol->start;
			sf_vec_add(&edges)->start = symbol->end;
		}
	}
	qsort(edges.at, edges.count, sizeof(*edges.at), by_start);
	sf_vec_for_each(edge, &edges) {
		u64 end = edge + 1 < edges.at + edges.count ? edge[1].start : UINT64_MAX;
		struct sf_hit hit = { 0 };
		u64 matched, ruled_out;

		if (end == edge->start)
			continue;
		if (edges.count > 1)
			hit = sf_dso_symbol(dsos, dso, edge->start);
		matched = of_stack & ~judge_function(survey->tests, SF_TYPE_STACK, hit);
		if (matched)
			add_mark(&survey->visitor, edge->start, end, matched);
		ruled_out = judge_function(survey->tests, SF_TYPE_SYM, hit) | of_stack;
		/* The padding after a function is worth no range of its own. */
		if (hit.name || end - edge->start > MAX_PADDING || !ranges.count ||
		    (ranges.at[ranges.count - 1].ruled_out & ~ruled_out))
			add_range(&ranges, edge->start, ruled_out);
	}
	sf_code_ranges_coarsen(&ranges, FILE_RANGES);
	apply_marks(survey, &ranges);
	free(ranges.at);
	free(edges.at);
}

/* NULL if there was no time to finish it. The time starts with the first file that needs any. */
static const struct sf_code_ranges *survey_file(struct sf_dsos *dsos, struct sf_dso *dso,
						const struct sf_code_tests *tests, u64 *deadline)
{
	struct sf_survey *survey = dso->survey;
	struct sf_lines *lines = NULL;

	if (survey && survey->ranges.count)
		return &survey->ranges;
	*deadline = *deadline ?: sf_now() + READING_TIME;
	if (sf_now() >= *deadline)
		return NULL;
	if (!survey) {
		survey = dso->survey = sf_new(struct sf_survey);
		*survey = (struct sf_survey){ { judge_inlined, add_mark }, tests };
	}
	if (sf_code_tests_bits(tests, SF_TYPE_STACK))
		lines = sf_dso_source(dsos, dso);
	if (lines &&
	    !sf_lines_visit_inlines(lines, &survey->next_unit, *deadline, &survey->visitor))
		return NULL;
	survey_symbols(survey, dsos, dso);
	return &survey->ranges;
}

/* Adds what @mapping holds of @segment, and goes on with @around. */
static void add_segment(struct sf_code_ranges *ranges, const struct sf_mapping *mapping,
			const GElf_Phdr *segment, const struct sf_code_ranges *file, u64 of_file,
			u64 around)
{
	u64 first = sf_max(segment->p_offset, mapping->pgoff);
	u64 end = sf_min(segment->p_offset + segment->p_filesz,
			 sf_mapping_offset(mapping, mapping->end));
	u64 linked = segment->p_vaddr + (first - segment->p_offset);
	u64 start = mapping->start + (first - mapping->pgoff);

	if (first >= end)
		return;
	for (size_t i = sf_max(first_from(file, linked + 1), 1) - 1;
	     i < file->count && file->at[i].start <= linked + (end - first); i++)
		add_range(ranges, start + (sf_max(file->at[i].start, linked) - linked),
			  file->at[i].ruled_out | of_file);
	/* The last range is let run on for a byte, as the marks do. */
	add_range(ranges, start + (end - first),
		  around & (ranges->at[ranges->count - 1].ruled_out | SF_IS_CODE));
	add_range(ranges, sf_min(start + (end - first) + 1, mapping->end), around);
}

/* Generated code can get any name at any time, and so can a file that cannot be read. */
static bool add_code(struct sf_machine *machine, const struct sf_process *process,
		     const struct sf_mapping *mapping, const struct sf_code_tests *tests,
		     u64 *deadline, struct sf_code_ranges *ranges)
{
	struct sf_dso *dso = mapping->dso;
	u64 of_stack = sf_code_tests_bits(tests, SF_TYPE_STACK), of_file;
	const struct sf_code_ranges *file;
	const struct sf_binary *binary;

	add_range(ranges, mapping->start, SF_IS_CODE);
	/* Files that have had no samples matter only to stack, and are not worth a download. */
	if ((!of_stack || machine->dsos.debuginfod) && !dso->searched)
		return dso->kind != SF_DSO_FILE && dso->kind != SF_DSO_VDSO;
	binary = sf_dso_open(&machine->dsos, mapping, process->pid);
	file = binary ? survey_file(&machine->dsos, dso, tests, deadline) : NULL;
	if (!file)
		return !binary;
	of_file = SF_IS_CODE | judge_name(tests, SF_TYPE_DSO, dso->key.path);
	add_range(ranges, mapping->start, of_file | of_stack);
	sf_vec_for_each(segment, &binary->segments)
		add_segment(ranges, mapping, segment, file, of_file, of_file | of_stack);
	return true;
}

static const struct sf_space *space_of(const struct sf_machine *machine, u32 pid)
{
	const struct sf_process *process = sf_map_get(&machine->tasks.processes, pid);

	return process ? process->space : NULL;
}

bool sf_survey_code(struct sf_machine *machine, u32 pid, const struct sf_code_tests *tests,
		    struct sf_code_ranges *ranges)
{
	const struct sf_process *process = sf_map_get(&machine->tasks.processes, pid);
	/* A stack ends at an address that is no code, so such a word gives no frame. */
	u64 no_code = sf_code_tests_bits(tests, SF_TYPE_STACK);
	bool complete = true;
	u64 deadline = 0;

	ranges->count = 0;
	add_range(ranges, 0, no_code);
	sf_space_for_each(mapping, space_of(machine, pid)) {
		if (!mapping->exec || mapping->end > KERNEL_HALF)
			continue;
		complete &= add_code(machine, process, mapping, tests, &deadline, ranges);
		add_range(ranges, mapping->end, no_code);
	}
	return complete;
}

void sf_survey_data(struct sf_machine *machine, u32 pid, const struct sf_code_tests *tests,
		    struct sf_code_ranges *ranges)
{
	const struct sf_space *space = space_of(machine, pid);

	ranges->count = 0;
	add_range(ranges, 0, 0);
	sf_space_for_each(mapping, sf_space_count(space) <= SF_TABLE_RANGES ? space : NULL) {
		if (mapping->end > KERNEL_HALF)
			continue;
		add_range(ranges, mapping->start,
			  judge_name(tests, SF_TYPE_MAPPING, mapping->dso->label));
		add_range(ranges, mapping->end, 0);
	}
}

struct kernel_survey {
	struct sf_session *session;
	const struct sf_code_tests *tests;
	struct sf_code_ranges *ranges;
	u64 generated; /* what holds where no symbol is known */
	u64 possible;  /* the bits that can be trusted of a kernel address */
	u64 of_image;  /* by the dso of the kernel's own symbols */
	u64 address;   /* of the last symbol */
	u64 ruled_out; /* by all the names of that address */
	SF_VEC(struct mark) loaded;
};

static u64 judge_kernel_symbol(const struct kernel_survey *survey, const struct sf_ksym *symbol)
{
	const char *name = symbol->name;
	u64 by_dso = survey->of_image;
	size_t len = symbol->len;

	if (len > 2 && sf_is_mangled(name)) {
		sf_cleanup(free) char *mangled = sf_strndup(name, len);

		name = sf_demangle(survey->session, mangled)->text;
		len = strlen(name);
	}
	if (symbol->module)
		by_dso = sf_code_tests_judge(survey->tests, SF_TYPE_DSO, symbol->module,
					     symbol->end - symbol->module);
	return (SF_IS_CODE | by_dso | sf_code_tests_judge(survey->tests, SF_TYPE_SYM, name, len) |
		sf_code_tests_judge(survey->tests, SF_TYPE_STACK, name, len)) &
	       survey->possible;
}

/* What the kernel lists in these it has generated, and may free at any time. */
static bool is_generated(const struct sf_ksym *symbol)
{
	return symbol->module && (!strncmp(symbol->module, "[bpf]", strlen("[bpf]")) ||
				  !strncmp(symbol->module, "[__builtin__", strlen("[__builtin__")));
}

static void add_kernel_symbol(void *context, const struct sf_ksym *symbol, u64 end)
{
	struct kernel_survey *survey = context;
	bool is_alias = symbol->addr == survey->address && survey->ruled_out & SF_IS_CODE;
	u64 ruled_out;

	if (symbol->addr < KERNEL_HALF || is_generated(symbol) || (is_alias && !symbol->type))
		return;
	ruled_out = symbol->type ? judge_kernel_symbol(survey, symbol) : survey->generated;
	survey->ruled_out = is_alias ? survey->ruled_out & ruled_out : ruled_out;
	survey->address = symbol->addr;
	if (end > symbol->addr)
		*sf_vec_add(&survey->loaded) =
			(struct mark){ symbol->addr, end, survey->ruled_out };
	else if (!end)
		add_range(survey->ranges, symbol->addr, survey->ruled_out);
}

/* Modules lie above the kernel on x86-64, and below it on arm64. */
static void merge_loaded(const struct kernel_survey *survey)
{
	struct sf_code_ranges own = *survey->ranges, *all = survey->ranges;
	size_t next = 0;

	*all = (struct sf_code_ranges){ 0 };
	sf_vec_for_each(symbol, &survey->loaded) {
		for (; next < own.count && own.at[next].start <= symbol->start; next++)
			add_range(all, own.at[next].start, own.at[next].ruled_out);
		add_range(all, symbol->start, symbol->bits);
		add_range(all, symbol->end, survey->generated);
	}
	for (; next < own.count; next++)
		add_range(all, own.at[next].start, own.at[next].ruled_out);
	free(own.at);
}

void sf_survey_kernel(struct sf_machine *machine, const struct sf_code_tests *tests,
		      struct sf_code_ranges *ranges)
{
	struct sf_kallsyms *kallsyms = sf_kernel_kallsyms(&machine->kernel);
	struct kernel_survey survey = { machine->session, tests, ranges,
					sf_code_tests_of_generated(tests), UINT64_MAX };
	u64 own = sf_code_tests_judge(tests, SF_TYPE_SYM, SF_OWN_FRAME, strlen(SF_OWN_FRAME)) |
		  sf_code_tests_judge(tests, SF_TYPE_STACK, SF_OWN_FRAME, strlen(SF_OWN_FRAME)) |
		  sf_code_tests_judge(tests, SF_TYPE_DSO, "[bpf]", strlen("[bpf]"));

	/*
	 * A guest's sample comes with the host's ip, and one in a helper may become our own frame.
	 */
	for (size_t i = 0; i < tests->count; i++)
		survey.possible &= ~(SF_NOT_ABSENT(i) | (SF_NOT_YES(i) & ~own));
	survey.of_image =
		sf_code_tests_judge(tests, SF_TYPE_DSO, SF_KERNEL_NAME, strlen(SF_KERNEL_NAME));
	ranges->count = 0;
	add_range(ranges, KERNEL_HALF, kallsyms ? survey.generated : 0);
	if (kallsyms)
		sf_kallsyms_for_each(kallsyms, add_kernel_symbol, &survey);
	merge_loaded(&survey);
	free(survey.loaded.at);
}

// SPDX-License-Identifier: LGPL-2.1
/* A register has more bits than an int, and the rest mean nothing. The types tell which count. */
#include <bpf/btf.h>
#include <dwarf.h>

#include "host/host.h"
#include "probe/internal.h"

/* How a value is passed. */
enum passing {
	IN_REGISTER,
	AS_FLOAT,
	UNKNOWN, /* a struct may take any number of registers */
};

struct search {
	u64 address;
	const char *name; /* of an inlined function, in place of the address */
	Dwarf_Die die;
	bool found;
};

static bool is_inlined(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Word how;

	return !dwarf_formudata(dwarf_attr_integrate(die, DW_AT_inline, &attribute), &how) &&
	       (how == DW_INL_inlined || how == DW_INL_declared_inlined);
}

static int consider(Dwarf_Die *die, void *context)
{
	struct search *search = context;

	if (search->name ? strcmp(dwarf_diename(die) ?: "", search->name) != 0 || !is_inlined(die) :
			   dwarf_haspc(die, search->address) != 1)
		return DWARF_CB_OK;
	search->die = *die;
	search->found = true;
	return DWARF_CB_ABORT;
}

static bool find_function(struct sf_image *image, struct search *search)
{
	Dwarf *dwarf = sf_dso_dwarf(&image->dsos, image->dso);
	Dwarf_CU *unit = NULL;
	Dwarf_Die top;

	while (dwarf && !search->found &&
	       !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &top, NULL))
		if (search->name || dwarf_haspc(&top, search->address) == 1)
			dwarf_getfuncs(&top, consider, search, 0);
	return search->found;
}

bool sf_image_has_inlined(struct sf_image *image, const char *name)
{
	const char *colon = strrchr(name, ':');

	return find_function(image, &(struct search){ .name = colon ? colon + 1 : name });
}

/* A function that was also inlined has its description apart from its code. */
static bool has_inlined_call(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	Dwarf_Die origin;

	return dwarf_formref_die(dwarf_attr(function, DW_AT_abstract_origin, &attribute),
				 &origin) &&
	       is_inlined(&origin);
}

static enum passing narrow(Dwarf_Die *die, struct sf_fetch *fetch)
{
	Dwarf_Word encoding = DW_ATE_signed;
	Dwarf_Attribute attribute;
	Dwarf_Die type;
	int size;

	if (!dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), &type) ||
	    dwarf_peel_type(&type, &type))
		return UNKNOWN;
	switch (dwarf_tag(&type)) {
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		return IN_REGISTER;
	case DW_TAG_base_type:
	case DW_TAG_enumeration_type:
		break;
	default:
		return UNKNOWN;
	}
	dwarf_formudata(dwarf_attr(&type, DW_AT_encoding, &attribute), &encoding);
	size = dwarf_bytesize(&type);
	if (encoding == DW_ATE_float || encoding == DW_ATE_complex_float)
		return AS_FLOAT;
	if (size < 1 || size > (int)sizeof(u64))
		return UNKNOWN;
	fetch->size = size;
	fetch->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
	return IN_REGISTER;
}

static void drop_args(struct sf_probe_config *config, size_t count)
{
	for (size_t i = count; i < SF_MAX_ARGS; i++)
		config->args[i] = (struct sf_fetch){ 0 };
}

static void narrow_args(Dwarf_Die *function, struct sf_probe_config *config)
{
	size_t count = 0;
	Dwarf_Die child;

	for (int end = dwarf_child(function, &child); !end && count < SF_MAX_ARGS;
	     end = dwarf_siblingof(&child, &child)) {
		enum passing passing;

		if (dwarf_tag(&child) == DW_TAG_unspecified_parameters)
			return;
		if (dwarf_tag(&child) != DW_TAG_formal_parameter)
			continue;
		passing = narrow(&child, &config->args[count]);
		if (passing == UNKNOWN)
			return;
		count += passing == IN_REGISTER;
	}
	drop_args(config, count);
}

/* With -g1, and for assembly, there are functions but no types, which does not mean "void". */
static bool has_types(Dwarf_Die *function)
{
	Dwarf_Die child;

	if (dwarf_hasattr_integrate(function, DW_AT_type) ||
	    dwarf_hasattr_integrate(function, DW_AT_prototyped))
		return true;
	return !dwarf_child(function, &child) && dwarf_tag(&child) == DW_TAG_formal_parameter;
}

bool sf_types_of_function(struct sf_image *image, u64 address, struct sf_probe_config *config)
{
	struct search search = { address };
	enum passing returned = AS_FLOAT;

	if (!find_function(image, &search))
		return false;
	if (has_types(&search.die)) {
		if (dwarf_hasattr_integrate(&search.die, DW_AT_type))
			returned = narrow(&search.die, &config->retval);
		if (returned == AS_FLOAT)
			config->retval = (struct sf_fetch){ 0 };
		/* The address for a struct that is returned may come before the arguments. */
		if (returned != UNKNOWN)
			narrow_args(&search.die, config);
	}
	return has_inlined_call(&search.die);
}

void sf_types_of_kernel_function(const char *name, struct sf_probe_config *config)
{
	const struct btf_type *function = sf_host_type(name, BTF_KIND_FUNC), *prototype;
	const struct btf *btf = sf_host_btf();

	if (!function)
		return;
	prototype = btf__type_by_id(btf, function->type);
	for (size_t i = 0; i < btf_vlen(prototype) && i < SF_MAX_ARGS; i++) {
		int id = btf__resolve_type(btf, btf_params(prototype)[i].type);
		const struct btf_type *type = id > 0 ? btf__type_by_id(btf, id) : NULL;

		if (type && btf_is_ptr(type))
			continue;
		if (!type || (!btf_is_int(type) && !btf_is_enum(type)) || type->size > sizeof(u64))
			return;
		config->args[i].size = type->size;
		config->args[i].is_signed =
			btf_is_enum(type) || btf_int_encoding(type) & BTF_INT_SIGNED;
	}
	drop_args(config, btf_vlen(prototype));
}

#include <string.h>

#include "hca/front_end.h"

#define DECLARE(kind, model) extern const struct lab_hca_model model;
#define LIST(kind, model) [kind] = &(model),

LAB_HCA_KINDS(DECLARE)

const struct lab_hca_model *lab_hca_kind_model(enum lab_hca_kind kind)
{
	static const struct lab_hca_model *const models[] = { LAB_HCA_KINDS(LIST) };

	return models[kind];
}

const char *lab_hca_kind_name(enum lab_hca_kind kind)
{
	return lab_hca_kind_model(kind)->name;
}

bool lab_hca_kind_parse(const char *name, enum lab_hca_kind *kind)
{
	for (unsigned int i = 0; i < LAB_HCA_KIND_COUNT; i++) {
		if (!strcmp(name, lab_hca_kind_name(i))) {
			*kind = i;
			return true;
		}
	}
	return false;
}

void lab_hca_config_init(struct lab_hca_config *config, enum lab_hca_kind kind)
{
	lab_hca_config_for(config, lab_hca_kind_model(kind));
	config->kind = kind;
}

/* Every kind of card. A front end defines each struct lab_hca_model that is named here. */
#ifndef LAB_HCA_KINDS_H
#define LAB_HCA_KINDS_H

#define LAB_HCA_KINDS(KIND)                          \
	KIND(LAB_HCA_HERMON, lab_hermon_model)       \
	KIND(LAB_HCA_CONNECTX3, lab_connectx3_model) \
	KIND(LAB_HCA_ARBEL, lab_arbel_model)         \
	KIND(LAB_HCA_SINAI, lab_sinai_model)         \
	KIND(LAB_HCA_TAVOR, lab_tavor_model)         \
	KIND(LAB_HCA_CONNECTIB, lab_connectib_model) \
	KIND(LAB_HCA_CONNECTX4, lab_connectx4_model) \
	KIND(LAB_HCA_CONNECTX5, lab_connectx5_model) \
	KIND(LAB_HCA_CONNECTX6, lab_connectx6_model) \
	KIND(LAB_HCA_CONNECTX7, lab_connectx7_model) \
	KIND(LAB_HCA_CONNECTX8, lab_connectx8_model) \
	KIND(LAB_HCA_EHCA, lab_ehca_model)

#define LAB_HCA_ENUMERATE(kind, model) kind,

enum lab_hca_kind {
	LAB_HCA_KINDS(LAB_HCA_ENUMERATE) LAB_HCA_KIND_COUNT
};

struct lab_hca_model;

const struct lab_hca_model *lab_hca_kind_model(enum lab_hca_kind kind);

#endif

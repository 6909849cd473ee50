/* The layouts that only an Ethernet port uses, and its fields in those that Hermon has anyway. */
#pragma once

#include "../layouts.h"

PRM_FIELD(struct hermonprm_query_port_cap_st, HERMON_PORT_LINK_STATE, 0x00, 31, 31);
PRM_FIELD(struct hermonprm_query_port_cap_st, HERMON_PORT_ETH_LINK_SPEED, 0x04, 22, 16);

/* The forms of SET_PORT. Each V_ bit says that a field applies. */
PRM_LAYOUT(hermonprm_set_port_general_context_st, 0x10);
PRM_FIELD(struct hermonprm_set_port_general_context_st, HERMON_GENERAL_V_PPTX, 0x00, 2, 2);
PRM_FIELD(struct hermonprm_set_port_general_context_st, HERMON_GENERAL_V_PPRX, 0x00, 1, 1);
PRM_FIELD(struct hermonprm_set_port_general_context_st, HERMON_GENERAL_V_MTU, 0x00, 0, 0);
PRM_FIELD(struct hermonprm_set_port_general_context_st, HERMON_GENERAL_MTU, 0x04, 15, 0);
PRM_FIELD(struct hermonprm_set_port_general_context_st, HERMON_GENERAL_PPTX, 0x08, 31, 31);
PRM_FIELD(struct hermonprm_set_port_general_context_st, HERMON_GENERAL_PPRX, 0x0c, 31, 31);

PRM_LAYOUT(hermonprm_set_port_rqp_calc_st, 0x20);
PRM_FIELD(struct hermonprm_set_port_rqp_calc_st, HERMON_RQP_BASE_QPN, 0x00, 23, 0);
PRM_FIELD(struct hermonprm_set_port_rqp_calc_st, HERMON_RQP_MAC_MISS_INDEX, 0x08, 7, 0);
PRM_FIELD(struct hermonprm_set_port_rqp_calc_st, HERMON_RQP_NO_VLAN_INDEX, 0x0c, 22, 16);
PRM_FIELD(struct hermonprm_set_port_rqp_calc_st, HERMON_RQP_VLAN_MISS_INDEX, 0x0c, 6, 0);
PRM_FIELD(struct hermonprm_set_port_rqp_calc_st, HERMON_RQP_EN_UC_PROMISC, 0x14, 31, 31);
PRM_FIELD(struct hermonprm_set_port_rqp_calc_st, HERMON_RQP_PROMISC_QPN, 0x14, 23, 0);
PRM_FIELD(struct hermonprm_set_port_rqp_calc_st, HERMON_RQP_MC_PROMISC_MODE, 0x18, 31, 30);
PRM_FIELD(struct hermonprm_set_port_rqp_calc_st, HERMON_RQP_DEF_MCAST_QPN, 0x18, 23, 0);

PRM_FIELD(struct hermonprm_address_path_st, HERMON_PATH_LINK_TYPE, 0x08, 26, 24);

PRM_FIELD(struct hermonprm_completion_queue_entry_st, HERMON_CQE_SVLAN, 0x00, 30, 30);
PRM_FIELD(struct hermonprm_completion_queue_entry_st, HERMON_CQE_CVLAN, 0x00, 29, 29);
PRM_FIELD(struct hermonprm_completion_queue_entry_st, HERMON_CQE_TAG, 0x0c, 31, 16);
PRM_FIELD(struct hermonprm_completion_queue_entry_st, HERMON_CQE_IPV4_FRAGMENT, 0x10, 23, 23);
PRM_FIELD(struct hermonprm_completion_queue_entry_st, HERMON_CQE_BAD_FCS, 0x10, 4, 4);

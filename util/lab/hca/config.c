#include "hca/config.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hca/bits.h"
#include "hca/rules.h"

static const char *const kind_names[LAB_HCA_KIND_COUNT] = { "hermon", "connectx3", "arbel", "sinai",
							    "tavor" };
static const char *const port_type_names[] = { "ib", "eth", "vpi", "vpi-eth" };

const char *lab_hca_kind_name(enum lab_hca_kind kind)
{
	return kind_names[kind];
}

bool lab_hca_kind_parse(const char *name, enum lab_hca_kind *kind)
{
	for (unsigned int i = 0; i < LAB_HCA_KIND_COUNT; i++) {
		if (!strcmp(name, kind_names[i])) {
			*kind = i;
			return true;
		}
	}
	return false;
}

static const struct lab_hca_config mt25218 = {
	.vendor_id = 0x15b3,
	.device_id = 0x6282,
	.revision = 0x20,
	.fw_major = 5,
	.fw_minor = 3,
	.rom_bytes = 1 << 20,
	.guid = 0x0002c90300a1b2c1,
	.ports = 2,
	.max_mtu = 4,
	.max_vls = 4,
	.max_vls_4k = 4,
	.log_pkeys = 6,
	.log_gids = 5,
	.log_reserved_qps = 10,
	.log_reserved_srqs = 6,
	.log_reserved_cqs = 7,
	.log_reserved_mpts = 4,
	.log_reserved_mtts = 4,
	.reserved_uars = 1,
	.reserved_pds = 4,
	.qpc_bytes = 256,
	.eqpc_bytes = 64,
	.eec_bytes = 256,
	.eeec_bytes = 64,
	.srqc_bytes = 32,
	.cqc_bytes = 64,
	.eqc_bytes = 64,
	.mpt_bytes = 64,
	.cmpt_bytes = 64,
	.mtt_bytes = 8,
	.altc_bytes = 64,
	.auxc_bytes = 1,
	.rdmarc_bytes = 32,
	.uar_scratch_bytes = 32,
	.log_max_qps = 24,
	.log_max_srqs = 10,
	.log_max_cqs = 24,
	.log_max_eqs = 6,
	.log_max_mpts = 24,
	.log_max_mtts = 28,
	.log_max_pds = 24,
	.log_max_mcgs = 13,
	.log_max_qps_per_mcg = 8,
	.log_max_wqes = 14,
	.log_max_cqes = 17,
	.max_send_sge = 30,
	.max_recv_sge = 30,
	.max_send_wqe_bytes = 1008,
	.max_recv_wqe_bytes = 512,
	.log_uar_bytes = 23,
	.rate_mask = 0xf,
	.fw_pages = 5136 / 4,
	.checksum_offload = true,
	.reset_us = 1000,
	.command_us = 10,
	.start_command_us = 500,
	.link_train_us = 2000,
	.seed = 1,
};

static void make_connectx2(struct lab_hca_config *config)
{
	config->device_id = 0x673c;
	config->revision = 0xb0;
	config->fw_major = 2;
	config->fw_minor = 9;
	config->fw_patch = 1000;
	config->max_mtu = 5;
	config->max_vls = 8;
	config->log_pkeys = 7;
	config->log_gids = 7;
	config->log_reserved_qps = 6;
	config->reserved_eqs = 4;
	config->srqc_bytes = 128;
	config->cqc_bytes = 128;
	config->eqc_bytes = 128;
	config->log_max_srqs = 23;
	config->log_max_eqs = 9;
	config->log_max_pds = 23;
	config->log_max_cqes = 22;
	config->max_send_sge = 62;
	config->max_recv_sge = 32;
	config->rate_mask = 0xff81;
	config->fw_pages = 6168 / 4;
}

static void make_connectx3(struct lab_hca_config *config)
{
	make_connectx2(config);
	config->device_id = 0x1003;
	config->revision = 0;
	config->fw_minor = 42;
	config->fw_patch = 5000;
	config->port_type[0] = LAB_PORT_VPI_IB;
	config->port_type[1] = LAB_PORT_VPI_IB;
	config->log_reserved_mpts = 8;
	config->reserved_uars = 7;
	config->reserved_eqs = 28;
	config->log_max_eqs = 10;
	config->log_max_pds = 17;
}

static void make_sinai(struct lab_hca_config *config)
{
	config->device_id = 0x6274;
	config->fw_major = 1;
	config->fw_minor = 2;
	config->ports = 1;
	config->rate_mask = 0;
	config->checksum_offload = false;
}

/* MT25208 in Tavor mode: an MT23108 (0x5a44) would also need the bridge that is part of it. */
static void make_tavor(struct lab_hca_config *config)
{
	config->device_id = 0x6278;
	config->fw_major = 4;
	config->fw_minor = 8;
	config->fw_patch = 200;
	config->log_reserved_srqs = 4;
	config->reserved_pds = 0;
	config->eqpc_bytes = 32;
	config->eeec_bytes = 32;
	config->log_max_wqes = 16;
	config->rate_mask = 0;
	config->fw_pages = 6144 / 4;
	config->log_ddr_bytes = 27;
	config->checksum_offload = false;
}

void lab_hca_config_init(struct lab_hca_config *config, enum lab_hca_kind kind)
{
	*config = mt25218;
	config->kind = kind;
	if (kind == LAB_HCA_HERMON)
		make_connectx2(config);
	else if (kind == LAB_HCA_CONNECTX3)
		make_connectx3(config);
	else if (kind == LAB_HCA_SINAI)
		make_sinai(config);
	else if (kind == LAB_HCA_TAVOR)
		make_tavor(config);
}

struct member {
	const char *name;
	size_t offset, size;
	uint64_t min, max;
	bool power_of_two;
};

#define PLACE(name) \
#name, offsetof(struct lab_hca_config, name), sizeof(((struct lab_hca_config *)0)->name)
#define RANGE(name, min, max) PLACE(name), min, max, false
#define POWER(name, min, max) PLACE(name), min, max, true

/* The ranges are those that the card's registers and mailboxes can express. */
static const struct member members[] = {
	{ RANGE(vendor_id, 1, 0xfffe) },
	{ RANGE(device_id, 0, 0xffff) },
	{ RANGE(revision, 0, 0xff) },
	{ RANGE(fw_major, 0, 0xffff) },
	{ RANGE(fw_minor, 0, 0xffff) },
	{ RANGE(fw_patch, 0, 0xffff) },
	{ POWER(rom_bytes, 0, 1 << 24) },
	{ RANGE(guid, 2, UINT64_MAX - 2) },
	{ RANGE(ports, 1, LAB_HCA_MAX_PORTS) },
	{ RANGE(max_mtu, 1, 5) },
	{ POWER(max_vls, 1, 8) },
	{ POWER(max_vls_4k, 1, 8) },
	{ RANGE(log_pkeys, 0, 7) },
	{ RANGE(log_gids, 0, 7) },
	{ RANGE(log_reserved_qps, 1, 15) },
	{ RANGE(log_reserved_srqs, 0, 15) },
	{ RANGE(log_reserved_cqs, 0, 15) },
	{ RANGE(log_reserved_mpts, 0, 15) },
	{ RANGE(log_reserved_mtts, 0, 15) },
	{ RANGE(log_reserved_ees, 0, 15) },
	{ RANGE(reserved_eqs, 0, 255) },
	{ RANGE(reserved_uars, 0, 15) },
	{ RANGE(reserved_pds, 0, 15) },
	{ POWER(qpc_bytes, 1, 4096) },
	{ POWER(eqpc_bytes, 1, 4096) },
	{ POWER(eec_bytes, 1, 4096) },
	{ POWER(eeec_bytes, 1, 4096) },
	{ POWER(srqc_bytes, 1, 4096) },
	{ POWER(cqc_bytes, 1, 4096) },
	{ POWER(eqc_bytes, 1, 4096) },
	{ POWER(mpt_bytes, 64, 4096) },
	{ POWER(cmpt_bytes, 1, 4096) },
	{ POWER(mtt_bytes, 8, 64) },
	{ POWER(altc_bytes, 1, 4096) },
	{ POWER(auxc_bytes, 1, 4096) },
	{ POWER(rdmarc_bytes, 1, 4096) },
	{ POWER(uar_scratch_bytes, 1, 4096) },
	{ RANGE(log_max_qps, 1, 24) },
	{ RANGE(log_max_srqs, 0, 24) },
	{ RANGE(log_max_cqs, 1, 24) },
	{ RANGE(log_max_eqs, 1, 15) },
	{ RANGE(log_max_mpts, 1, 31) },
	{ RANGE(log_max_mtts, 1, 40) },
	{ RANGE(log_max_pds, 1, 24) },
	{ RANGE(log_max_mcgs, 0, 16) },
	{ RANGE(log_max_qps_per_mcg, 0, 10) },
	{ RANGE(log_max_wqes, 0, 16) },
	{ RANGE(log_max_cqes, 1, 23) },
	{ RANGE(max_send_sge, 1, 62) },
	{ RANGE(max_recv_sge, 1, 63) },
	{ RANGE(max_send_wqe_bytes, 64, 1008) },
	{ RANGE(max_recv_wqe_bytes, 16, 1024) },
	{ RANGE(log_uar_bytes, 20, 27) },
	{ RANGE(rate_mask, 0, 0xffff) },
	{ RANGE(fw_pages, 1, 0xffff) },
	{ RANGE(log_ddr_bytes, 0, 30) },
	{ RANGE(ddr_hidden, 0, 1) },
	{ RANGE(checksum_offload, 0, 1) },
	{ RANGE(firmware_sma, 0, 1) },
	{ RANGE(fail_sense_port, 0, LAB_HCA_MAX_PORTS) },
	{ RANGE(fail_mad_ifc, 0, LAB_HCA_MAX_PORTS) },
	{ RANGE(fail_init_port, 0, LAB_HCA_MAX_PORTS) },
	{ RANGE(reset_us, 0, UINT32_MAX) },
	{ RANGE(command_us, 0, UINT32_MAX) },
	{ RANGE(start_command_us, 0, UINT32_MAX) },
	{ RANGE(link_train_us, 0, UINT32_MAX) },
	{ RANGE(left_running, 0, 1) },
	{ RANGE(lossless, 0, 1) },
	{ RANGE(seed, 0, UINT64_MAX) },
};

struct complaint {
	char *text;
	size_t size;
};

__attribute__((format(printf, 2, 3))) static bool complain(struct complaint to, const char *format,
							   ...)
{
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(to.text, to.size, format, arguments);
	va_end(arguments);
	return false;
}

static bool check_member(const struct member *member, uint64_t value, struct complaint to)
{
	if (value < member->min || value > member->max)
		return complain(to, "%s must be from %" PRIu64 " to %" PRIu64 ", not %" PRIu64 ".",
				member->name, member->min, member->max, value);
	if (member->power_of_two && (value & (value - 1)))
		return complain(to, "%s must be a power of two, not %" PRIu64 ".", member->name,
				value);
	return true;
}

static uint64_t load(const struct lab_hca_config *config, const struct member *member)
{
	const void *place = (const char *)config + member->offset;

	if (member->size == sizeof(bool))
		return *(const bool *)place;
	return member->size == sizeof(uint32_t) ? *(const uint32_t *)place
						: *(const uint64_t *)place;
}

static void store(struct lab_hca_config *config, const struct member *member, uint64_t value)
{
	void *place = (char *)config + member->offset;

	if (member->size == sizeof(bool))
		*(bool *)place = value;
	else if (member->size == sizeof(uint32_t))
		*(uint32_t *)place = (uint32_t)value;
	else
		*(uint64_t *)place = value;
}

static bool set_member(struct lab_hca_config *config, const struct member *member, const char *text,
		       struct complaint to)
{
	uint64_t value;
	char *end;

	errno = 0;
	value = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	if (!isdigit((unsigned char)*text) || *end || errno)
		return complain(to, "%s needs a number, not \"%s\".", member->name, text);
	if (!check_member(member, value, to))
		return false;
	store(config, member, value);
	return true;
}

static bool set_port_type(enum lab_port_type *type, const char *text, struct complaint to)
{
	for (unsigned int i = 0; i < LAB_COUNT(port_type_names); i++) {
		if (!strcmp(text, port_type_names[i])) {
			*type = i;
			return true;
		}
	}
	return complain(to, "A port is ib, eth, vpi or vpi-eth, not \"%s\".", text);
}

static bool set_slow(struct lab_hca_config *config, const char *text, struct complaint to)
{
	bool slow = !strcmp(text, "1");

	if (!slow && strcmp(text, "0") != 0)
		return complain(to, "slow must be 0 or 1, not \"%s\".", text);
	config->reset_us = slow ? 1000000 : mt25218.reset_us;
	config->start_command_us = slow ? 3000000 : mt25218.start_command_us;
	config->command_us = slow ? 5000 : mt25218.command_us;
	return true;
}

static bool is_setting_of(const char *setting, const char *name)
{
	return !strncmp(setting, name, strlen(name)) && setting[strlen(name)] == '=';
}

bool lab_hca_config_set(struct lab_hca_config *config, const char *setting, char *error,
			size_t error_size)
{
	struct complaint to = { error, error_size };
	const char *equals = strchr(setting, '=');

	if (!equals)
		return complain(to, "A card setting has the form name=value, unlike \"%s\".",
				setting);
	for (size_t i = 0; i < LAB_COUNT(members); i++)
		if (is_setting_of(setting, members[i].name))
			return set_member(config, &members[i], equals + 1, to);
	if (is_setting_of(setting, "port1"))
		return set_port_type(&config->port_type[0], equals + 1, to);
	if (is_setting_of(setting, "port2"))
		return set_port_type(&config->port_type[1], equals + 1, to);
	if (is_setting_of(setting, "slow"))
		return set_slow(config, equals + 1, to);
	if (is_setting_of(setting, "waive"))
		return lab_waivers_add(&config->waivers, equals + 1) ||
		       complain(to, "No rule is called \"%s\".", equals + 1);
	return complain(to, "A card has no setting called \"%.*s\".", (int)(equals - setting),
			setting);
}

bool lab_hca_config_check(const struct lab_hca_config *config, char *error, size_t error_size)
{
	struct complaint to = { error, error_size };
	bool hermon = config->kind == LAB_HCA_HERMON || config->kind == LAB_HCA_CONNECTX3;
	uint64_t ddr_pages = (UINT64_C(1) << config->log_ddr_bytes) / LAB_PAGE;

	for (size_t i = 0; i < LAB_COUNT(members); i++)
		if (!check_member(&members[i], load(config, &members[i]), to))
			return false;
	if (config->rom_bytes && config->rom_bytes < 2048)
		return complain(to, "rom_bytes must be 0, or at least 2048.");
	if (!hermon && (config->port_type[0] != LAB_PORT_IB || config->port_type[1] != LAB_PORT_IB))
		return complain(to, "Only hermon and connectx3 have ports that speak Ethernet.");
	if (!hermon && (config->reserved_eqs > 15 || config->log_max_eqs > 6))
		return complain(to, "Before hermon, a card has at most 64 EQs and reserves 15.");
	if (config->firmware_sma && config->kind != LAB_HCA_CONNECTX3)
		return complain(to, "firmware_sma needs a card with port management events.");
	if (hermon && config->log_ddr_bytes)
		return complain(to, "log_ddr_bytes must be 0: a ConnectX has no memory.");
	if ((config->kind == LAB_HCA_TAVOR || config->log_ddr_bytes) &&
	    ddr_pages <= config->fw_pages)
		return complain(to, "log_ddr_bytes leaves no memory beside the firmware.");
	return true;
}

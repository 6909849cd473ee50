#include "hca/config.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hca/front_end.h"

static const char *const port_type_names[] = { "ib", "eth", "vpi", "vpi-eth" };

enum {
	RESET_US = 1000,
	COMMAND_US = 10,
	START_COMMAND_US = 500,
};

void lab_hca_config_for(struct lab_hca_config *config, const struct lab_hca_model *model)
{
	*config = (struct lab_hca_config){
		.kind = LAB_HCA_KIND_COUNT,
		.model = model,
		.guid = 0x0002c90300a1b2c1,
		.ports = 1,
		.max_mtu = 4,
		.max_vls = 4,
		.max_vls_4k = 4,
		.reset_us = RESET_US,
		.command_us = COMMAND_US,
		.start_command_us = START_COMMAND_US,
		.link_train_us = 2000,
		.seed = 1,
	};
	model->configure(config);
}

#define RANGE(name, min, max) LAB_SETTING(struct lab_hca_config, name), min, max, false
#define POWER(name, min, max) LAB_SETTING(struct lab_hca_config, name), min, max, true

/* The ranges are those that the card's registers and mailboxes can express. */
static const struct lab_setting members[] = {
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
	{ RANGE(checksum_offload, 0, 1) },
	{ RANGE(fdr10, 0, 1) },
	{ RANGE(firmware_sma, 0, 1) },
	{ RANGE(reset_us, 0, UINT32_MAX) },
	{ RANGE(command_us, 0, UINT32_MAX) },
	{ RANGE(start_command_us, 0, UINT32_MAX) },
	{ RANGE(link_train_us, 0, UINT32_MAX) },
	{ RANGE(left_running, 0, 1) },
	{ RANGE(lossless, 0, 1) },
	{ RANGE(seed, 0, UINT64_MAX) },
	{ 0 },
};

bool lab_complain(struct lab_complaint to, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(to.text, to.size, format, arguments);
	va_end(arguments);
	return false;
}

static bool check_member(const struct lab_setting *member, uint64_t value, struct lab_complaint to)
{
	if (value < member->min || value > member->max)
		return lab_complain(to,
				    "%s must be from %" PRIu64 " to %" PRIu64 ", not %" PRIu64 ".",
				    member->name, member->min, member->max, value);
	if (member->power_of_two && (value & (value - 1)))
		return lab_complain(to, "%s must be a power of two, not %" PRIu64 ".", member->name,
				    value);
	return true;
}

static uint64_t load(const void *config, const struct lab_setting *member)
{
	const void *place = (const char *)config + member->offset;

	if (member->size == sizeof(bool))
		return *(const bool *)place;
	return member->size == sizeof(uint32_t) ? *(const uint32_t *)place
						: *(const uint64_t *)place;
}

static void store(void *config, const struct lab_setting *member, uint64_t value)
{
	void *place = (char *)config + member->offset;

	if (member->size == sizeof(bool))
		*(bool *)place = value;
	else if (member->size == sizeof(uint32_t))
		*(uint32_t *)place = (uint32_t)value;
	else
		*(uint64_t *)place = value;
}

static bool set_member(void *config, const struct lab_setting *member, const char *text,
		       struct lab_complaint to)
{
	uint64_t value;
	char *end;

	errno = 0;
	value = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	if (!isdigit((unsigned char)*text) || *end || errno)
		return lab_complain(to, "%s needs a number, not \"%s\".", member->name, text);
	if (!check_member(member, value, to))
		return false;
	store(config, member, value);
	return true;
}

static bool set_port_type(enum lab_port_type *type, const char *text, struct lab_complaint to)
{
	for (unsigned int i = 0; i < LAB_COUNT(port_type_names); i++) {
		if (!strcmp(text, port_type_names[i])) {
			*type = i;
			return true;
		}
	}
	return lab_complain(to, "A port is ib, eth, vpi or vpi-eth, not \"%s\".", text);
}

static bool set_slow(struct lab_hca_config *config, const char *text, struct lab_complaint to)
{
	bool slow = !strcmp(text, "1");

	if (!slow && strcmp(text, "0") != 0)
		return lab_complain(to, "slow must be 0 or 1, not \"%s\".", text);
	config->reset_us = slow ? 1000000 : RESET_US;
	config->start_command_us = slow ? 3000000 : START_COMMAND_US;
	config->command_us = slow ? 5000 : COMMAND_US;
	return true;
}

static bool is_setting_of(const char *setting, const char *name)
{
	return !strncmp(setting, name, strlen(name)) && setting[strlen(name)] == '=';
}

bool lab_hca_config_set(struct lab_hca_config *config, const char *setting, char *error,
			size_t error_size)
{
	struct lab_complaint to = { error, error_size };
	const struct lab_front_end *front_end = config->model->front_end;
	const char *equals = strchr(setting, '=');

	if (!equals)
		return lab_complain(to, "A card setting has the form name=value, unlike \"%s\".",
				    setting);
	for (const struct lab_setting *member = members; member->name; member++)
		if (is_setting_of(setting, member->name))
			return set_member(config, member, equals + 1, to);
	for (const struct lab_setting *own = front_end->settings; own && own->name; own++)
		if (is_setting_of(setting, own->name))
			return set_member(config->own, own, equals + 1, to);
	if (is_setting_of(setting, "port1"))
		return set_port_type(&config->port_type[0], equals + 1, to);
	if (is_setting_of(setting, "port2"))
		return set_port_type(&config->port_type[1], equals + 1, to);
	if (is_setting_of(setting, "slow"))
		return set_slow(config, equals + 1, to);
	if (is_setting_of(setting, "waive"))
		return lab_waivers_add(config->model, &config->waivers, equals + 1) ||
		       lab_complain(to, "No rule is called \"%s\".", equals + 1);
	return lab_complain(to, "A card has no setting called \"%.*s\".", (int)(equals - setting),
			    setting);
}

static bool check_members(const void *config, const struct lab_setting *list,
			  struct lab_complaint to)
{
	for (; list && list->name; list++)
		if (!check_member(list, load(config, list), to))
			return false;
	return true;
}

bool lab_hca_config_check(const struct lab_hca_config *config, char *error, size_t error_size)
{
	const struct lab_front_end *front_end = config->model->front_end;
	struct lab_complaint to = { error, error_size };

	if (!check_members(config, members, to) ||
	    !check_members(config->own, front_end->settings, to))
		return false;
	if (config->rom_bytes && config->rom_bytes < 2048)
		return lab_complain(to, "rom_bytes must be 0, or at least 2048.");
	if (config->fdr10 && !config->traits.vendor_port_info)
		return lab_complain(to, "A %s has no way to report fdr10.", config->model->name);
	return !front_end->check_config || front_end->check_config(config, to);
}

#include "daemon/card.h"

#include <stdlib.h>
#include <string.h>

enum {
	SMALLEST_ROM_BAR = 2048,
	LARGEST_ROM_BAR = 16 << 20
};

static void set_cabled(struct lab_card *card, const char *ports)
{
	if (strcmp(ports, "none") != 0 && (!*ports || ports[strspn(ports, "12")]))
		lab_die("cabled=%s: give 1, 2, 12 or none", ports);
	card->cabled[0] = strchr(ports, '1');
	card->cabled[1] = strchr(ports, '2');
}

static void set_rom(struct lab_card *card, unsigned long file_bytes)
{
	if (file_bytes > LARGEST_ROM_BAR)
		lab_die("a ROM of %lu bytes does not fit a PCI card", file_bytes);
	card->config.rom_bytes = SMALLEST_ROM_BAR;
	while (card->config.rom_bytes < file_bytes)
		card->config.rom_bytes *= 2;
}

static const char *value_of(const char *setting, const char *name)
{
	size_t len = strlen(name);

	return strncmp(setting, name, len) == 0 && setting[len] == '=' ? setting + len + 1 : NULL;
}

static int descriptor(const char *setting)
{
	return (int)strtol(strchr(setting, '=') + 1, NULL, 10);
}

void lab_card_parse(struct lab_card *card, const char *spec)
{
	char *copy = strdup(spec), *rest = copy, error[256];
	enum lab_hca_kind kind;

	if (!copy || !lab_hca_kind_parse(strsep(&rest, ","), &kind))
		lab_die("no kind of card is named in '%s'", spec);
	lab_hca_config_init(&card->config, kind);
	card->cabled[0] = true;
	while (rest) {
		const char *setting = strsep(&rest, ",");

		if (value_of(setting, "fd"))
			card->fd = descriptor(setting);
		else if (value_of(setting, "hypercall"))
			card->pseries.call_address =
				strtoull(value_of(setting, "hypercall"), NULL, 0);
		else if (value_of(setting, "ram"))
			card->pseries.ram_fd = descriptor(setting);
		else if (value_of(setting, "stores"))
			card->pseries.trace.watch.fd = descriptor(setting);
		else if (value_of(setting, "rom"))
			set_rom(card, strtoul(value_of(setting, "rom"), NULL, 10));
		else if (value_of(setting, "cabled"))
			set_cabled(card, value_of(setting, "cabled"));
		else if (value_of(setting, "prealloc"))
			card->proxy.prealloc = strcmp(value_of(setting, "prealloc"), "0") != 0;
		else if (value_of(setting, "trace"))
			card->trace = strcmp(value_of(setting, "trace"), "0") != 0;
		else if (!lab_hca_config_set(&card->config, setting, error, sizeof(error)))
			lab_die("%s", error);
	}
	free(copy);
	if (!lab_hca_config_check(&card->config, error, sizeof(error)))
		lab_die("%s", error);
	if (card->cabled[1] && card->config.ports < 2)
		lab_die("this %s has no port 2 to cable", lab_hca_kind_name(kind));
}

static void *map(void *context, uint64_t address, size_t len, bool write)
{
	struct lab_card *card = context;

	card->proxy.memory_written |= write;
	if (write && card->machine != LAB_HEAD_MACHINE)
		lab_ranges_add(&card->written, address, len);
	return lab_proxy_map(&card->proxy, address, len);
}

static void interrupt(void *context, uint64_t address, uint32_t data)
{
	const struct lab_card *card = context;

	if (card->interrupts)
		lab_interrupts_raise(card->interrupts, address, data);
}

static void rule_broken(void *context, const char *rule, const char *sentence)
{
	const struct lab_card *card = context;

	lab_say("%s: broken rule %s: %s", card->name, rule, sentence);
	exit(LAB_EXIT_BROKEN_RULE);
}

static void wake(void *context)
{
	struct lab_card *card = context;

	card->due_ns = 0;
}

static void trace(void *context, const char *line)
{
	const struct lab_card *card = context;

	lab_say("%s: %s", card->name, line);
}

void lab_card_start(struct lab_card *card, int loop)
{
	struct lab_hca_host host = { .context = card,
				     .map = map,
				     .interrupt = interrupt,
				     .rule_broken = rule_broken,
				     .wake = wake,
				     .trace = card->trace ? trace : NULL };

	card->proxy.hca = lab_hca_create(&card->config, &host);
	if (!card->proxy.hca)
		lab_die("%s: cannot make the model", card->name);
	card->proxy.accessed = wake;
	card->proxy.context = card;
	if (!card->pseries.call_address)
		lab_proxy_start(&card->proxy, loop, card->fd);
	else if (lab_hca_node(card->proxy.hca))
		lab_pseries_start(&card->pseries, &card->proxy, loop, card->fd);
	else
		lab_die("%s: the lab cannot put a PCI card into a pSeries machine", card->name);
}

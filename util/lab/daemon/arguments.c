#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/daemon.h"

static const struct option options[] = {
	{ "identify", required_argument, NULL, 'I' }, /* prints a card's PCI device id */
	{ "media", required_argument, NULL, 'M' },    /* prints what each cable of a card is */
	{ "list-faults", no_argument, NULL, 'L' },
	{ "control", required_argument, NULL, 'c' },
	{ "tap", required_argument, NULL, 't' }, /* turns the embedded head on */
	{ "mtu", required_argument, NULL, 'm' },
	{ "group-rate", required_argument, NULL, 'r' },
	{ "partition", required_argument, NULL, 'p' },
	{ "fault", required_argument, NULL, 'f' },
	{ "pcap", required_argument, NULL, 'w' },
	{ "lossless", no_argument, NULL, 'l' },
	{ "ethernet-mtu", required_argument, NULL, 'e' },
	{ "vlan", required_argument, NULL, 'v' },
	{ "lacp", no_argument, NULL, 'a' },
	{ "nic", required_argument, NULL, 'n' }, /* the two descriptors of struct lab_nic */
	/* Each of these two starts a machine, which the options after it describe. */
	{ "head", no_argument, NULL, 'H' },
	{ "node", no_argument, NULL, 'N' },
	{ "interrupts", required_argument, NULL, 'i' },
	{ "card", required_argument, NULL, 'C' },
	{ 0 },
};

struct machine {
	int number;
	unsigned int card_count;
	struct lab_interrupts *interrupts;
};

static int number(const char *text)
{
	return (int)strtol(text, NULL, 0);
}

static _Noreturn void identify(const char *spec)
{
	struct lab_card card = { 0 };

	lab_card_parse(&card, spec);
	printf("%04x\n", card.config.device_id);
	exit(0);
}

static _Noreturn void list_media(const char *spec)
{
	struct lab_card card = { 0 };
	struct lab_hca *hca;

	lab_card_parse(&card, spec);
	hca = lab_hca_create(&card.config, &(struct lab_hca_host){ 0 });
	for (unsigned int port = 1; port <= LAB_HCA_MAX_PORTS; port++)
		if (card.cabled[port - 1])
			puts(lab_hca_link(hca, port)->ethernet ? "ethernet" : "infiniband");
	exit(0);
}

static void add_nic(struct lab_daemon *daemon, char *descriptors)
{
	struct lab_nic *nic = &daemon->nics[daemon->nic_count++];

	nic->frames.fd = number(strsep(&descriptors, ","));
	nic->carrier_fd = descriptors ? number(descriptors) : -1;
	daemon->config.cables++;
}

static _Noreturn void list_faults(void)
{
	static const char *const values[] = { [LAB_VALUE_NONE] = "",
					      [LAB_VALUE_PERCENT] = "=P%",
					      [LAB_VALUE_NUMBER] = "=N",
					      [LAB_VALUE_OPTIONAL_NUMBER] = "[=N]" };

	for (int kind = 0; kind < LAB_FAULT_KIND_COUNT; kind++) {
		const struct lab_fault_type *type = lab_fault_type(kind);

		printf("%s%-*s%s\n", type->name, 22 - (int)strlen(type->name), values[type->value],
		       type->help);
	}
	exit(0);
}

static void add_partition(struct lab_fabric_config *config, const char *spec)
{
	struct lab_partition partition = { number(spec), LAB_MEMBER_FULL };

	if (strstr(spec, ":limited"))
		partition.membership = LAB_MEMBER_LIMITED;
	if (strstr(spec, ":none"))
		partition.membership = LAB_MEMBER_NONE;
	if (config->partition_count == LAB_MAX_PARTITIONS - 1)
		lab_die("more than %d partitions", LAB_MAX_PARTITIONS - 1);
	config->partitions[config->partition_count++] = partition;
}

static void add_fault(struct lab_daemon *daemon, const char *spec)
{
	struct lab_fault fault;
	char error[256];

	if (!lab_fault_parse(&fault, spec, error, sizeof(error)))
		lab_die("%s", error);
	if (lab_fault_type(fault.kind)->needs_embedded_head && !daemon->config.embedded_head)
		lab_die("the fault '%s' needs the embedded head", spec);
	if (daemon->fault_count == LAB_MAX_FAULTS)
		lab_die("more than %d faults", LAB_MAX_FAULTS);
	daemon->faults[daemon->fault_count++] = spec;
}

static void add_card(struct lab_daemon *daemon, struct machine *machine, const char *spec)
{
	struct lab_card *card = &daemon->cards[daemon->card_count++];

	lab_card_parse(card, spec);
	card->machine = machine->number;
	card->interrupts = machine->interrupts;
	if (machine->number == LAB_HEAD_MACHINE)
		snprintf(card->name, sizeof(card->name), "head.hca%u", machine->card_count);
	else
		snprintf(card->name, sizeof(card->name), "node%d.hca%u", machine->number,
			 machine->card_count);
	machine->card_count++;
	for (int port = 0; port < LAB_HCA_MAX_PORTS; port++)
		daemon->config.cables += card->cabled[port];
}

void lab_daemon_parse_arguments(struct lab_daemon *daemon, int argc, char **argv)
{
	struct machine machine = { 0 };
	bool lossless = false;
	int nodes = 0, option;

	lab_fabric_config_init(&daemon->config);
	daemon->config.cables = 0;
	daemon->config.embedded_head = false;
	daemon->cards = lab_allocate(argc, sizeof(*daemon->cards));
	daemon->nics = lab_allocate(argc, sizeof(*daemon->nics));
	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		switch (option) {
		case 'I':
			identify(optarg);
		case 'M':
			list_media(optarg);
		case 'L':
			list_faults();
		case 'c':
			daemon->control.fd = number(optarg);
			break;
		case 't':
			daemon->tap.watch.fd = number(optarg);
			daemon->config.embedded_head = true;
			break;
		case 'm':
			daemon->config.mtu = number(optarg);
			break;
		case 'r':
			daemon->config.group_speed = lab_speed_of_gbps(number(optarg));
			break;
		case 'p':
			add_partition(&daemon->config, optarg);
			break;
		case 'f':
			add_fault(daemon, optarg);
			break;
		case 'w':
			daemon->pcap = fopen(optarg, "w");
			if (!daemon->pcap)
				lab_die("cannot write %s: %s", optarg, strerror(errno));
			break;
		case 'l':
			lossless = true;
			break;
		case 'e':
			daemon->config.ethernet_mtu = number(optarg);
			break;
		case 'v':
			daemon->config.vlan = number(optarg);
			break;
		case 'a':
			daemon->config.lacp = true;
			break;
		case 'n':
			add_nic(daemon, optarg);
			break;
		case 'H':
		case 'N':
			machine = (struct machine){ .number = option == 'H' ? LAB_HEAD_MACHINE
									    : nodes++ };
			break;
		case 'i':
			machine.interrupts = lab_allocate(1, sizeof(*machine.interrupts));
			lab_interrupts_start(machine.interrupts, daemon->loop, number(optarg));
			break;
		case 'C':
			add_card(daemon, &machine, optarg);
			break;
		default:
			exit(LAB_EXIT_FAILED);
		}
	}
	if (!daemon->control.fd)
		lab_die("this program is a part of iblab, which starts it");
	for (unsigned int i = 0; i < daemon->card_count; i++)
		daemon->cards[i].config.lossless |= lossless;
}

/* ibboot-host: the firmware as a process, with its cards modelled by the lab. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include "proxy.h"

#define MOST_DEVICES 8

static _Noreturn void usage(void)
{
	fputs("usage: ibboot-host [--memory MIB] [--device-fd N]... [--script FILE] [--record "
	      "FILE]\n"
	      "                   [--smbios FILE] [--efi] [--clock UNIX-SECONDS] [--no-entropy]\n"
	      "                   [--failing-hand-overs]\n"
	      "\"iblab boot --via host\" starts it with a modelled card.\n",
	      stderr);
	exit(2);
}

static uint64_t number(const char *text)
{
	struct span digits = span_of_string(text);
	uint64_t value;

	if (!span_take_number(&digits, 10, &value) || digits.len)
		usage();
	return value;
}

static struct span read_file(const char *path)
{
	FILE *file = fopen(path, "rb");
	struct stat status;
	uint8_t *bytes = file && !fstat(fileno(file), &status) ? malloc(status.st_size + 1) : NULL;

	if (!bytes || fread(bytes, 1, status.st_size, file) != (size_t)status.st_size) {
		perror(path);
		exit(2);
	}
	fclose(file);
	return span_of(bytes, status.st_size);
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "memory", required_argument, NULL, 'm' },
		{ "device-fd", required_argument, NULL, 'd' },
		{ "script", required_argument, NULL, 's' },
		{ "record", required_argument, NULL, 'r' },
		{ "smbios", required_argument, NULL, 'b' },
		{ "efi", no_argument, NULL, 'e' },
		{ "clock", required_argument, NULL, 'c' },
		{ "no-entropy", no_argument, NULL, 'n' },
		{ "failing-hand-overs", no_argument, NULL, 'f' },
		{ 0 },
	};
	size_t ram_bytes = HOST_RAM_DEFAULT_MIB * MIB, device_count = 0;
	int devices[MOST_DEVICES], option;

	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		if (option == 'm') {
			ram_bytes = number(optarg) * MIB;
		} else if (option == 'd' && device_count < MOST_DEVICES) {
			devices[device_count++] = number(optarg);
		} else if (option == 's') {
			platform.startup_script = read_file(optarg);
			platform.startup_script_name = optarg;
		} else if (option == 'r') {
			platform.stamp = read_file(optarg);
		} else if (option == 'b') {
			platform.smbios = read_file(optarg);
			platform.smbios_version = 0x0300;
		} else if (option == 'e') {
			host_pose_as(PLATFORM_EFI);
		} else if (option == 'c') {
			host_set_wall_clock(number(optarg));
		} else if (option == 'n') {
			host_set_entropy(false);
		} else if (option == 'f') {
			host_fail_hand_overs(true);
		} else {
			usage();
		}
	}
	if (optind != argc)
		usage();

	int ram_fd = host_ram_create(ram_bytes);

	for (size_t i = 0; i < device_count; i++)
		proxy_plug(devices[i], ram_fd, ram_bytes);

	int rc = ibboot_main();

	printf("host: returned %d\n", rc);
	return rc ? EXIT_FAILURE : EXIT_SUCCESS;
}

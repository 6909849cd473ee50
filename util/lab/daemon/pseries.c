#include "daemon/pseries.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "wire/bytes.h"

enum {
	SYSTEM_CALL_1 = 0x44000022,
	INSTRUCTION_BYTES = 4,
	FIRST_ARGUMENT = 3,
	PROGRAM_COUNTER = 32, /* it follows r31 in the stub's list of registers */
	REGISTER_DIGITS = 16,
	CHECKSUM_DIGITS = 2,
};

/* Returns false if nothing more has come. */
static bool read_more(struct lab_pseries_input *input)
{
	size_t room = sizeof(input->text) - 1 - input->len;
	ssize_t got;

	if (input->watch.fd < 0)
		return false;
	if (!room)
		lab_die("a message from QEMU is too long");
	got = read(input->watch.fd, input->text + input->len, room);
	if (got == 0 || (got < 0 && errno != EAGAIN)) {
		close(input->watch.fd);
		input->watch.fd = -1;
	}
	if (got <= 0)
		return false;
	input->len += got;
	input->text[input->len] = '\0';
	return true;
}

static void keep_from(struct lab_pseries_input *input, const char *rest)
{
	input->len -= rest - input->text;
	memmove(input->text, rest, input->len + 1);
}

static uint64_t number_after(const char *line, const char *label)
{
	const char *found = strstr(line, label);

	if (!found)
		lab_die("cannot read this line of QEMU's trace: %s", line);
	return strtoull(found + strlen(label), NULL, 0);
}

/* The register pages lie in the BAR of QEMU's edu device, which ignores stores there. */
static void store(struct lab_proxy *proxy, const char *line)
{
	const struct lab_hca_node *node = lab_hca_node(proxy->hca);

	if (!strstr(line, "name 'edu-mmio'"))
		return;
	lab_hca_bar_write(proxy->hca,
			  node->registers + number_after(line, " addr ") % node->register_bytes,
			  number_after(line, " size "), number_after(line, " value "));
	proxy->accessed(proxy->context);
}

static void read_trace(void *context)
{
	struct lab_pseries *machine = context;

	while (read_more(&machine->trace)) {
		char *line = machine->trace.text;

		for (char *end; (end = strchr(line, '\n')); line = end + 1) {
			*end = '\0';
			store(machine->proxy, line);
		}
		keep_from(&machine->trace, line);
	}
}

/* We acknowledge nothing: the stub does not insist, and any byte would stop a running machine. */
__attribute__((format(printf, 2, 3))) static void tell(struct lab_pseries *machine,
						       const char *format, ...)
{
	char packet[sizeof(machine->stub.text) + 8] = "$";
	uint8_t sum = 0;
	va_list arguments;
	size_t len;

	va_start(arguments, format);
	len = 1 + vsnprintf(packet + 1, sizeof(machine->stub.text), format, arguments);
	va_end(arguments);
	for (size_t i = 1; i < len; i++)
		sum += packet[i];
	len += snprintf(packet + len, sizeof(packet) - len, "#%02x", sum);
	/* If the machine has gone, the next read says so. */
	send(machine->stub.watch.fd, packet, len, MSG_NOSIGNAL);
}

static uint64_t get_register(const char *all, size_t number)
{
	char digits[REGISTER_DIGITS + 1] = "";

	memcpy(digits, all + number * REGISTER_DIGITS, REGISTER_DIGITS);
	return strtoull(digits, NULL, 16);
}

static void set_register(char *all, size_t number, uint64_t value)
{
	char digits[REGISTER_DIGITS + 1];

	snprintf(digits, sizeof(digits), "%016" PRIx64, value);
	memcpy(all + number * REGISTER_DIGITS, digits, REGISTER_DIGITS);
}

static void serve(struct lab_pseries *machine, char *all)
{
	const uint8_t *code =
		lab_proxy_map(machine->proxy, machine->call_address, INSTRUCTION_BYTES);
	uint64_t registers[LAB_HYPERCALL_REGISTERS];

	/* The next system has put code of its own there. */
	if (!code || lab_get32(code) != SYSTEM_CALL_1) {
		tell(machine, "z0,%" PRIx64 ",4", machine->call_address);
		return;
	}
	read_trace(machine); /* the stores came first */
	for (size_t i = 0; i < LAB_HYPERCALL_REGISTERS; i++)
		registers[i] = get_register(all, FIRST_ARGUMENT + i);
	lab_proxy_hypercall(machine->proxy, registers);
	for (size_t i = 0; i < LAB_HYPERCALL_REGISTERS; i++)
		set_register(all, FIRST_ARGUMENT + i, registers[i]);
	set_register(all, PROGRAM_COUNTER, machine->call_address + INSTRUCTION_BYTES);
	tell(machine, "G%s", all);
}

static void handle(struct lab_pseries *machine, char *packet)
{
	if (packet[0] == 'E')
		lab_die("QEMU's gdb stub answered with the error %s", packet);
	if (!strncmp(packet, "T05", 3))
		tell(machine, "g");
	if (strspn(packet, "0123456789abcdef") >= (size_t)(PROGRAM_COUNTER + 1) * REGISTER_DIGITS) {
		serve(machine, packet);
		tell(machine, "c");
	}
}

static void read_stub(void *context)
{
	struct lab_pseries *machine = context;
	char *rest = machine->stub.text, *start, *end;

	if (!read_more(&machine->stub))
		return;
	while ((start = strchr(rest, '$')) && (end = strchr(start, '#')) &&
	       strlen(end) > CHECKSUM_DIGITS) {
		*end = '\0';
		rest = end + 1 + CHECKSUM_DIGITS;
		handle(machine, start + 1);
	}
	keep_from(&machine->stub, rest);
}

void lab_pseries_start(struct lab_pseries *machine, struct lab_proxy *proxy, int loop, int stub_fd)
{
	machine->proxy = proxy;
	lab_proxy_start_with_ram(proxy, machine->ram_fd);
	machine->stub.watch = (struct lab_watch){ stub_fd, read_stub, machine };
	machine->trace.watch = (struct lab_watch){ machine->trace.watch.fd, read_trace, machine };
	if (fcntl(machine->trace.watch.fd, F_SETFL, O_NONBLOCK))
		lab_die("bad descriptor for QEMU's trace: %s", strerror(errno));
	lab_loop_watch(loop, &machine->stub.watch);
	lab_loop_watch(loop, &machine->trace.watch);
	/* Until it has been asked for this, QEMU aborts when it is asked for the registers. */
	tell(machine, "qXfer:features:read:target.xml:0,ffb");
	tell(machine, "Z0,%" PRIx64 ",4", machine->call_address);
	tell(machine, "c");
}

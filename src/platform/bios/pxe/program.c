/* Runs a network boot program, such as PXELINUX, on top of the PXE API. */
#include <ipxe/console.h>
#include <ipxe/image.h>
#include <ipxe/shutdown.h>
#include <ipxe/string.h>

#include "../guest.h"
#include "pxe.h"

#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#define SPARE_BYTES (16 * MIB) /* for the files that the program opens */

static void install_hooks(void)
{
	guest_install_hooks();
	guest_hook(0x1a, resident_entry(resident_int1a), &resident->next_int1a);
}

static void publish_structures(void)
{
	struct pxenv *pxenv = (struct pxenv *)resident->pxenv;
	struct pxe *pxe = (struct pxe *)resident->pxe;
	/* All of it counts as UNDI, so that a program frees none of it along with the base code. */
	struct real_segment all = { resident_pointer(resident).segment, sizeof(*resident) };
	struct pxe_segment whole = { all.segment, (uintptr_t)resident, all.size };

	*pxenv = (struct pxenv){ .signature = "PXENV+",
				 .version = PXE_VERSION,
				 .length = sizeof(*pxenv),
				 .entry = resident_entry(resident_pxenv_call),
				 .stack = all,
				 .undi_data = all,
				 .undi_code = all,
				 .pxe = resident_pointer(pxe) };
	pxenv->checksum = -byte_sum(pxenv, sizeof(*pxenv));

	*pxe = (struct pxe){ .signature = "!PXE",
			     .length = sizeof(*pxe),
			     .entry = resident_entry(resident_pxe_call),
			     .status_callout = { 0xffff, 0xffff },
			     .segment_count = 7,
			     .stack = whole,
			     .undi_data = whole,
			     .undi_code = whole,
			     .undi_code_writable = whole };
	pxe->checksum = -byte_sum(pxe, sizeof(*pxe));
}

static enum pxe_status dispatch(uint16_t opcode, void *parameters)
{
	table_for_each(pxe_calls, call)
		if (call->opcode == opcode)
			return call->serve(parameters);
	return PXE_UNSUPPORTED;
}

static void serve_api(struct real_frame *caller)
{
	const uint16_t *pushed = (const uint16_t *)((uint8_t *)caller + sizeof(*caller));
	bool on_stack = caller->reason == REASON_PXE_CALL;
	uint8_t *block = far_to_pointer(on_stack ? (struct far_pointer){ pushed[1], pushed[2] }
						 : (struct far_pointer){ caller->edi, caller->es });
	enum pxe_status status = dispatch(on_stack ? pushed[0] : caller->bx, block + 2);

	store_le16(block, status);
	caller->ax = status == PXE_SUCCESS ? EXIT_SUCCESS : EXIT_FAILURE;
	caller->flags = (caller->flags & ~FLAG_CARRY) | (status == PXE_SUCCESS ? 0 : FLAG_CARRY);
}

static void serve(struct real_frame *caller)
{
	if (caller->reason == REASON_PXE_CALL || caller->reason == REASON_PXENV_CALL) {
		serve_api(caller);
		return;
	}
	if (caller->reason == REASON_DISK_CALL && !pxe_port.device)
		pxe_use_own_stack();
	table_for_each(guest_drives, drives)
		drives->serve(caller);
}

/* Section 4.4.5. It is done with when this returns, so its stack can start afresh. */
static void call_program(void)
{
	struct far_pointer pxenv = resident_pointer(resident->pxenv);
	struct far_pointer pxe = resident_pointer(resident->pxe);
	uint16_t words[] = { pxe.offset, pxe.segment };
	struct real_frame frame = { .es = pxenv.segment,
				    .bx = pxenv.offset,
				    .edx = (uintptr_t)resident->pxenv,
				    .flags = FLAG_INTERRUPTS,
				    .next = { BOOT_PROGRAM_ADDRESS, 0 } };

	real_mode_run(&frame,
		      resident_pointer(resident->program_stack + sizeof(resident->program_stack)),
		      words, ARRAY_SIZE(words), serve);
}

/* For when the core cannot go on: its memory was given up, or its devices have been replaced. */
static _Noreturn void leave_for_bios(void)
{
	pxe_port_stop();
	bios_console_flush();
	if (guest_remove_hooks())
		resident_release();
	bios_next_boot_device();
}

static size_t room_for_program(void)
{
	return base_memory_end() - BOOT_PROGRAM_ADDRESS;
}

/* Loads another program in place of the caller, which is gone even if that fails. */
static enum pxe_status serve_restart(void *parameters)
{
	struct pxe_read_file request = *(struct pxe_read_file *)parameters;

	request.address = BOOT_PROGRAM_ADDRESS;
	request.size = room_for_program();
	if (pxe_tftp_read_file(&request) == PXE_SUCCESS)
		call_program();
	else
		console_printf("ibboot: cannot load the next PXE program, %.*s.\n",
			       PXE_FILE_NAME_BYTES, request.name);
	leave_for_bios();
}
PXE_CALL(PXE_RESTART_TFTP, serve_restart);

static enum pxe_status serve_unload_base_code(void *parameters __attribute__((unused)))
{
	pxe_close_services();
	return PXE_SUCCESS;
}
PXE_CALL(PXE_UNLOAD_STACK, serve_unload_base_code);
PXE_CALL(PXE_STOP_BASE, serve_unload_base_code);

static enum pxe_status serve_start_undi(void *parameters __attribute__((unused)))
{
	install_hooks();
	return PXE_SUCCESS;
}
PXE_CALL(PXE_START_UNDI, serve_start_undi);

static enum pxe_status serve_stop_undi(void *parameters __attribute__((unused)))
{
	pxe_port_stop();
	/* The next call for a remote drive starts the card again. */
	return !shutdown_keeps_cards && guest_remove_hooks() ? PXE_SUCCESS : PXE_KEEP_UNDI;
}
PXE_CALL(PXE_STOP_UNDI, serve_stop_undi);

static int run_program(struct image *image)
{
	if (image->len > room_for_program())
		return error_set(-ENOMEM,
				 "%s is too large for a PXE program: %s, with room for %s.",
				 image->name, size_text(image->len).text,
				 size_text(room_for_program()).text);

	int rc = pxe_port_choose();

	if (rc)
		return rc;
	console_printf("Starting %s.\n", image->name);
	pxe_cache_packets(pxe_port.device);
	publish_structures();
	guest_begin(SPARE_BYTES);
	install_hooks();
	memcpy(physical(BOOT_PROGRAM_ADDRESS), image->data, image->len);

	call_program();

	pxe_port_close();
	if ((pxe_port.was_stopped && !shutdown_keeps_cards) || !guest_remove_hooks())
		leave_for_bios();
	memset(resident->pxenv, 0, sizeof(resident->pxenv));
	memset(resident->pxe, 0, sizeof(resident->pxe));
	guest_end();
	pxe_use_own_stack(); /* for the remote drives, if the program stopped the card */
	return 0;
}

static const struct image_format program_format = { FORMAT_OF_PXE_PROGRAM, .name = "PXE program",
						    .run = run_program };
TABLE_ENTRY(image_formats, program_format);
